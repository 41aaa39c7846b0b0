"""Grid results: the table of optima, their pictures, and `triptych verify`."""

import itertools
import json
from collections.abc import Iterator

from triptych.sdk import InputError, charts
from triptych.sdk.views import (
    Answer,
    Block,
    Check,
    Choice,
    Note,
    Pictures,
    Row,
    Table,
    View,
    counted,
)

from . import checker, export, wording
from .proof import bundle, check

_OPTIMA = "point, rows, cols, p, min_white, lower_bound, proved, grids, classes, method"
_GALLERY_CELLS = 4_000_000
_SHOWN_CELLS = 150_000
"""The most cells that are drawn in the terminal."""


class GridView(View):
    """The view of a grid run."""

    about, columns, headings = wording.PUZZLE, wording.COLUMNS, wording.HEADINGS
    flags = (export.TERMS,)

    def summary(self, top: int) -> Iterator[Block]:
        """Yield the finding for the largest board, a proved one if any, and tables of optima."""
        optima = self._optima()
        proved = [row for row in optima if row["proved"]]
        largest = max(proved or optima, key=lambda row: (row["rows"] * row["cols"], row["p"] or 0))
        if len(optima) == 1:
            yield Answer(f"{self._finding(largest)}.")
        else:
            tally = f"{len(proved):,} of {counted(len(optima), 'grid size')} proved"
            yield Answer(f"{tally}. The largest: {self._finding(largest)}.")
        if all(row["grids"] is None for row in optima):
            optima = [
                {k: v for k, v in row.items() if k not in ("grids", "classes")} for row in optima
            ]
        yield Table("Fewest whites", self._described(optima[:top]), len(optima))
        yield from self._rectangles(optima, top)
        if by_solver := sum(row["method"] == "highs" for row in proved):
            yield Note(
                f"{counted(by_solver, 'proof')} with the method highs: these rest on that solver's "
                "floating-point search, unless `triptych verify` finds the certificate enough. "
                "job.method=core checks one with another solver."
            )

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield the summary of every point, and pictures of the grids."""
        yield from self.summary(len(self.points))
        yield from self._gallery(choice.top if len(self.points) == 1 else 1, _SHOWN_CELLS)

    def charts(self) -> Iterator[Block]:
        """Yield charts of the whites and their share against size, and pictures of grids."""
        optima = sorted(self._optima(), key=lambda row: (row["p"] or 0, row["rows"], row["cols"]))
        sizes = {side: len({row[side] for row in optima}) for side in ("rows", "cols")}
        along, fixed = ("cols", "rows") if sizes["cols"] > sizes["rows"] else ("rows", "cols")
        are_squares = all(row["rows"] == row["cols"] for row in optima)
        axis = "n" if are_squares else along
        for row in optima:
            row["series"] = self._puzzle(row) + ("" if are_squares else f", {row[fixed]} {fixed}")
            row["density"] = row["min_white"] / (row["rows"] * row["cols"])
        for column, title in (("min_white", "Fewest whites"), ("density", "Share of white cells")):
            traces = charts.lines(optima, "series", along, column, mode="lines+markers")
            if unproved := [row for row in optima if not row["proved"]]:
                x, y = ([row[name] for row in unproved] for name in (along, column))
                ring = {"symbol": "circle-open", "size": 14, "color": "#dc2626"}
                traces.append(charts.line("open: best found", x, y, mode="markers", marker=ring))
            if sizes[along] > 1:
                yield charts.chart(
                    f"{title} against {axis}", traces, axis, title.lower(), showlegend=True
                )
        yield from self._gallery(max(1, 24 // len(self.points)), _GALLERY_CELLS)

    def key_results(self) -> dict[int, Row]:
        """Return each point's bounds, whether they meet, and its counts."""
        names = ("min_white", "lower_bound", "proved", "grids", "classes")
        return {row["point"]: {name: row[name] for name in names} for row in self._optima()}

    def verify(self) -> Iterator[Check]:
        """Yield a check of each point's stored grids and certificate."""
        for point in self.points:
            try:
                yield Check(point, True, self._verdict(point))
            except (ValueError, TypeError, AttributeError) as error:
                yield Check(point, False, str(error))

    def export(self, choice: Choice) -> bytes:
        """Return a proof for `.zip`, a drawing of one grid, or a b-file of proved squares."""
        export.check_choice(choice)
        if choice.suffix == ".zip":
            return bundle.zipped(map(self._claim, self.points), [])
        if choice.suffix in export.DRAWINGS:
            return export.drawing(self._first_picture(self.only_point()), choice.suffix)
        squares = [row for row in self._optima() if row["proved"] and row["rows"] == row["cols"]]
        if len(puzzles := {self._puzzle(row) for row in squares}) > 1:
            raise InputError(
                f"the run holds {len(puzzles)} sequences. Run one alone, like {min(puzzles)}; "
                "what is stored is not computed again."
            )
        return export.b_file({row["rows"]: row["min_white"] for row in squares}, choice)

    def _claim(self, point: int) -> bundle.Claim:
        evidence = self._only_row("grid_certificates", point)
        if evidence["kind"] == "none":
            raise InputError("only the plain puzzle has certificates. Use .svg, .tex or .txt.")
        if self._only_row("grid_optima", point)["lower_bound"] > evidence["certified_bound"]:
            size = "{rows} x {cols} with p = {p}".format(**evidence)
            self.warn(
                f"{size} rests on a search. The file proves only that "
                f"{evidence['certified_bound']} are needed."
            )
        return bundle.single_claim(evidence, self._first_picture(point))

    def _first_picture(self, point: int) -> str:
        (row,) = self.data.rows(
            "select min(picture) as one from grid_solutions where point = ?", point
        )
        return str(row["one"])

    def _puzzle(self, row: Row) -> str:
        """Return, in words, what is asked of a board apart from its size."""
        asked = self.parameters(row["point"])
        changes = [
            f"{name} = {', '.join(value) if isinstance(value, list) else value}"
            for name in ("shapes", "directions", "boundary", "symmetry")
            if (value := asked.get(f"job.{name}")) not in (None, "plane", "none")
        ]
        return ", ".join(([f"p = {row['p']}"] if row["p"] else []) + changes)

    def _described(self, rows: list[Row]) -> list[Row]:
        is_plain = all(self._puzzle(row) == f"p = {row['p']}" for row in rows)
        return rows if is_plain else [row | {"puzzle": self._puzzle(row)} for row in rows]

    def _rectangles(self, optima: list[Row], top: int) -> Iterator[Block]:
        """Yield a table of rows by columns for each puzzle in which both are swept."""
        for puzzle, group in itertools.groupby(sorted(optima, key=self._puzzle), self._puzzle):
            cells = {(row["rows"], row["cols"]): _range(row) for row in group}
            heights, widths = (sorted(set(sides)) for sides in zip(*cells, strict=True))
            if len(cells) > max(len(heights), len(widths)):
                rows = [{"rows": y} | {str(x): cells.get((y, x)) for x in widths} for y in heights]
                yield Table(f"Rows by columns, {puzzle}", rows[: max(top, 32)], len(rows))

    def _finding(self, row: Row) -> str:
        size = f"{row['rows']} x {row['cols']} with {self._puzzle(row)}"
        if not row["proved"]:
            return (
                f"{size} needs from {row['lower_bound']:,} to {row['min_white']:,} whites; "
                "it is open"
            )
        ways = "" if row["grids"] is None else f", in {counted(row['grids'], 'way')}"
        return f"{size} needs {counted(row['min_white'], 'white')}{ways}"

    def _verdict(self, point: int) -> str:
        """Recheck a point and return the verdict. Raise ValueError at the first flaw."""
        asked = self.parameters(point)
        p = None if asked.get("job.shapes") else asked["job.p"]
        shape = {"rows": asked["job.n"], "cols": asked["job.cols"], "p": p}
        optimum, evidence = (self._only_row(t, point) for t in ("grid_optima", "grid_certificates"))
        best, lower, stored = optimum["min_white"], optimum["lower_bound"], 0
        for batch in self.data.batches(f"select picture from grid_solutions where point = {point}"):
            pictures = batch["picture"].to_pylist()
            if evidence["kind"] == "none":
                rules = (
                    json.loads(evidence["data"]),
                    asked["job.boundary"] == "torus",
                    asked["job.symmetry"],
                )
                whites = checker.whites_in_relative(pictures, shape["rows"], shape["cols"], *rules)
            else:
                whites = checker.whites_in(pictures, **shape)
            _require(set(whites) <= {best}, f"a grid does not have the stated {best} whites")
            stored += len(whites)
        _require(stored > 0, "no grid is stored")
        _require(shape.items() <= optimum.items(), "the result is for another size")
        if optimum["grids"] is not None:
            sql = "select count(distinct picture) n from grid_solutions where point = ?"
            expected = min(optimum["grids"], asked["job.keep"])
            _require(self.data.rows(sql, point)[0]["n"] == stored == expected, "the count is off")
        bound = _certified({**evidence, **shape}, pictures[0])
        stated = evidence["certified_bound"]
        _require(bound == stated, f"the certificate proves {bound}, not the stated {stated}")
        _require(bound <= lower <= best, "the bounds are out of order")
        _require(optimum["proved"] == (lower == best), "`proved` disagrees with the bounds")
        return _what_is_checked(optimum, evidence["kind"], bound)

    def _only_row(self, table: str, point: int) -> Row:
        rows = self.data.rows(f"select * from {table} where point = ?", point)
        _require(len(rows) == 1, f"{table} has {len(rows)} rows for it")
        return rows[0]

    def _optima(self) -> list[Row]:
        return self.data.rows(f"select {_OPTIMA} from grid_optima order by point")

    def _gallery(self, each: int, most_cells: int) -> Iterator[Block]:
        sql = "select point, min(picture, ?) as firsts from grid_solutions group by point"
        pictures = {
            row["point"]: row["firsts"] for row in self.data.rows(sql, min(max(each, 1), 10**5))
        }
        items, cells = list[tuple[str, str]](), 0
        for row in self._optima():
            for drawn in pictures.get(row["point"], []):
                if cells + len(drawn) > most_cells:
                    break
                cells += len(drawn)
                whites = f"{row['min_white']} whites" + ("" if row["proved"] else ", open")
                items.append(
                    (f"{row['rows']} x {row['cols']}, {self._puzzle(row)}: {whites}", drawn)
                )
        if items:
            yield Pictures("Grids", items)
        (stored,) = self.data.rows("select count(*) as n from grid_solutions")
        if len(items) < stored["n"]:
            yield Note(
                f"{len(items):,} of the {stored['n']:,} stored grids are drawn. They are all "
                f"in the "
                "table grid_solutions, and `triptych export RUN --point K -o grid.svg` draws one."
            )


def _what_is_checked(optimum: Row, kind: str, bound: int) -> str:
    """Return the verdict on a sound result, naming each claim that rests on the search alone."""
    best, lower = optimum["min_white"], optimum["lower_bound"]
    if bound == best and kind != "none":
        verdict = f"{best} is optimal, by the {kind} certificate alone"
    elif kind == "none":
        verdict = f"{best} whites suffice"
    else:
        verdict = f"{best} whites suffice, and the certificate proves that {bound} are needed"
    solver = {"highs": ", which rests on HiGHS", "core": ", which rests on CP-SAT"}.get(
        optimum["method"], ""
    )
    unchecked = [f"that {lower} are needed{solver}"] if lower > bound else []
    if optimum["grids"] is not None:
        unchecked.append("the counts of grids and classes")
    if unchecked:
        verdict += f". Not rechecked: {', and '.join(unchecked)}"
    return verdict if optimum["proved"] else f"open: {verdict}"


def _certified(evidence: Row, picture: str) -> int:
    kind, shape = evidence["kind"], {name: evidence[name] for name in ("rows", "cols", "p")}
    if kind == "stretch":
        check.check_claim(*bundle.single_claim(evidence, picture))
        return int(evidence["certified_bound"])
    if kind == "none":
        return 0
    return checker.certified_bound(kind, evidence["strip_width"], evidence["data"], **shape)


def _range(row: Row) -> int | str:
    return int(row["min_white"]) if row["proved"] else f"{row['lower_bound']} to {row['min_white']}"


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


VIEW = GridView
