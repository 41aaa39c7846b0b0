import click
import pydantic


class Settings(pydantic.BaseModel):
    rate: float


@click.command()
@click.option("--rate")
def main(rate):
    return Settings(rate=rate).rate


def f(k: int):
    return main(["--rate", str(k)], standalone_mode=False)
