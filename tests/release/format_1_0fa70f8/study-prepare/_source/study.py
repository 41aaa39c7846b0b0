from pathlib import Path

import pandas
import triptych


def prepare(rng):
    x = rng.random(20)
    return pandas.DataFrame({"x": x, "y": 3 * x})


def train(data: pandas.DataFrame, out: triptych.Folder, rate: float = 0.1):
    slope = 0.0
    for epoch in range(9):
        slope -= rate * ((slope * data.x - data.y) * data.x).mean()
        yield {"epoch": epoch, "loss": round(((slope * data.x - data.y) ** 2).mean(), 9)}
    (out / "slope.txt").write_text(f"{slope:.6f}")


def check(model: Path):
    return {"error": abs(float(model.read_text()) - 3)}
