"""The guns, puffers and replicators of a life run: their table, and their check."""

from collections import Counter
from collections.abc import Iterator

from triptych.sdk.views import Answer, Block, Check, Row, Table, View, counted

_SHOWN = ("kind", "cells", "period", "dx", "dy", "dz", "gain", "leaves", "first_soup")


def growth_summary(view: View, top: int, rule: str | None) -> Iterator[Block]:
    """Yield a count of the growth that repeats, and a table of the commonest, if there is any."""
    if rows := _growths(view, rule):
        kinds = Counter(kind for kind, _ in {(row["kind"], row["code"]) for row in rows})
        found = ", ".join(counted(count, kind) for kind, count in sorted(kinds.items()))
        yield Answer(f"Growth that repeats: {found}.")
        yield Table("Growth that repeats, the commonest of each kind", rows[:top], len(rows))


def growth_checks(view: View) -> Iterator[Check]:
    """Yield a check of each point that named any growth, which runs every such pattern again."""
    from .growth_checker import grows_as_stated

    for point in view.points if "life_growth" in view.run else ():
        if rows := view.data.rows("from life_growth where point = ?", point):
            wrong = [row["code"] for row in rows if not grows_as_stated(row)]
            right = f"{counted(len(rows), 'pattern')} grew as stated"
            yield Check(point, not wrong, f"{wrong[0]} does not grow as stated" if wrong else right)


def _growths(view: View, rule: str | None) -> list[Row]:
    if "life_growth" not in view.run:
        return []
    firsts = ", ".join(f"arg_min({name}, point) as {name}" for name in _SHOWN)
    summed = (
        f"select rule, code, {firsts}, sum(count)::bigint as count from life_growth"
        " where rule = coalesce(?, rule) group by rule, code"
    )
    place = "row_number() over (partition by kind order by count desc, code, rule)"
    return view.data.rows(f"from ({summed}) order by {place}, kind", rule)
