"""Finds the pattern of a life run that `--object`, `--soup` or `--final` asks for."""

from typing import Any

from triptych.sdk import InputError
from triptych.sdk.views import Choice, View

from .automaton.rules import parse_rule
from .export import Picked


def pick(view: View, choice: Choice) -> Picked:
    """Return the pattern that the flags choose, or else the run's only object.

    Raises InputError if there is no such pattern, or more than one.
    """
    rule = choice.rule and str(parse_rule(choice.rule))
    if choice.object:
        advice = "`triptych show` lists the codes that a census or a search found"
        is_growth = choice.object.startswith("y") and "life_growth" in view.run
        table = "life_growth" if is_growth else "life_objects"
        return Picked(_stored(view, table, "code", choice.object, rule, advice), "open")
    if choice.flags.get("final") is not None:
        advice = "Check the number and the rule, and run with job.keep_final=true"
        boundary = view.parameters(view.only_point())["job.boundary"]
        text = _stored(view, "life_finals", "soup", choice.final, rule, advice)
        sql = "from life_runs where soup = ? and rule = coalesce(?, rule)"
        fate = view.data.rows(sql, choice.final, rule)[0]
        died = f", which died at step {fate['settled_at']}" if fate["outcome"] == "extinct" else ""
        return Picked(text, boundary, f"the end of soup {choice.final}{died}", is_a_soup=True)
    if choice.flags.get("soup") is not None:
        return _soup(view, view.only_point(), choice.soup, rule)
    sql = "select code, rle3 from life_objects where rule = coalesce(?, rule)"
    found = view.data.rows(f"{sql} order by count desc, code limit 2", rule)
    if len(found) != 1:
        code = found[0]["code"] if found else "CODE"
        raise InputError(f"say which, with --object {code}, --soup N or --final N.")
    return Picked(found[0]["rle3"], "open")


def _stored(view: View, table: str, column: str, value: Any, rule: str | None, advice: str) -> str:
    sql = f"select rule, any_value(rle3) rle3 from {table} where {column} = ? and rle3 is not null"
    rows = view.data.rows(f"{sql} and rule = coalesce(?, rule) group by 1 order by 1", value, rule)
    if not rows:
        under = f" under {rule}" if rule else ""
        raise InputError(f"{view.run.name} holds no such {column}: {value}{under}. {advice}.")
    if len(rows) > 1:
        raise InputError(f"{len(rows):,} rules have it. Choose one, like --rule {rows[0]['rule']}.")
    return str(rows[0]["rle3"])


def _soup(view: View, point: int, soup: int, rule: str | None) -> Picked:
    from .automaton.rle3 import write_rle3
    from .automaton.soups import Setup, starting_cells

    own = {key.removeprefix("job."): value for key, value in view.parameters(point).items()}
    if own["pattern"]:
        raise InputError(f"this point ran {own['pattern']}, not soups. Use that file, or --final.")
    (rules,) = view.data.rows("select count(*) n, min(rule) as one from life_rules")
    if not rule and rules["n"] > 1:
        raise InputError(
            f"this point has {rules['n']:,} rules. Choose one, like --rule {rules['one']}."
        )
    if rule and not view.data.rows("select 1 from life_rules where rule = ? limit 1", rule):
        view.warn(f"this point did not run {rule}. The soup is given that rule all the same.")
    first = own.get("first_soup", 0)
    if "soups" in own and not first <= soup < first + own["soups"]:
        last = first + own["soups"] - 1
        view.warn(f"this point ran soups {first} to {last}. Its seed would make this one too.")
    recipe = (own["region"], own["density"], own["symmetry"])
    setup = Setup(own["seed"], own["size"], own["boundary"], *recipe, 0, None)
    text = write_rle3(
        starting_cells(setup, soup), parse_rule(rule or rules["one"]), setup.world_size
    )
    return Picked(text, own["boundary"], f"the start of soup {soup}", is_a_soup=True)
