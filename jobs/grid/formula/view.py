"""Shows the formulas for every n, checks them, and exports their proof."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from triptych.sdk import InputError
from triptych.sdk.views import Answer, Block, Check, Choice, Note, Pictures, Row, Table, View

from .. import export, wording
from ..proof import bundle, check

_FORMULA = "p, modulus, residue, first_n, a, b, c, proved, lower_a, lower_b, lower_c"
_LAST_TERM = 1000


class FormulaView(View):
    """The view of a grid_formula run."""

    about = f"{wording.PUZZLE} This job finds and proves a formula for every n."
    columns = wording.COLUMNS
    flags = (export.TERMS,)

    def summary(self, top: int) -> Iterator[Block]:
        """Yield how much is settled for each p, and a table of its formulas."""
        for point in self.points:
            formulas, p = self._formulas(point), self.parameters(point)["job.p"]
            proved, modulus = [row for row in formulas if row["proved"]], formulas[0]["modulus"]
            if len(proved) == modulus:
                first = max(row["first_n"] for row in proved) - modulus + 1
                sql = "select rows from grid_proofs where point = ? and whites = lower_bounds"
                settled = {row["rows"] for row in self.data.rows(sql, point)}
                settled |= {n for row in proved for n in range(row["first_n"], first, modulus)}
                while first - 1 in settled:
                    first -= 1
                yield Answer(f"p = {p} is settled for every n from {first}.")
            else:
                yield Answer(
                    f"p = {p} is settled for {len(proved)} of the {modulus} residues of n. For the "
                    "others the bounds do not meet."
                )
            rows = [
                {
                    f"n mod {modulus}": row["residue"],
                    "from n": row["first_n"],
                    "whites needed": _stated(row),
                    "proved": row["proved"],
                }
                for row in formulas
            ]
            yield Table(f"Formulas for p = {p}", rows[: max(top, 12)], len(rows))
        yield Note(
            f"`triptych export {self.run.name} -o proof.zip` writes the proof and its checker."
        )

    def charts(self) -> Iterator[Block]:
        """Yield pictures of the grids that stretch."""
        sql = "select p, rows, period, picture from grid_proofs where period > 0 order by p, rows"
        caption = "p = {p}, n = {n}, with bands of {period}"
        rows = self.data.rows(sql)
        items = [
            (caption.format(n=row["rows"] + row["period"], **row), row["picture"]) for row in rows
        ]
        yield Pictures("Grids that stretch", items)

    def key_results(self) -> dict[int, Row]:
        """Return, by point, how many residues are proved and how many there are."""
        sql = "select point, count_if(proved)::bigint as proved, max(modulus) as residues"
        return {
            row.pop("point"): row for row in self.data.rows(f"{sql} from grid_formulas group by 1")
        }

    def verify(self) -> Iterator[Check]:
        """Yield a check of each point's grids, certificates and formulas."""
        for point in self.points:
            try:
                yield Check(point, True, self._verdict(point))
            except (ValueError, IndexError, TypeError) as flaw:
                yield Check(point, False, str(flaw))

    def export(self, choice: Choice) -> bytes:
        """Return the proof for `.zip`, or else a b-file of the minima. Drawings are refused."""
        export.check_choice(choice)
        if choice.suffix == ".zip":
            stated = ("p", "first_n", "modulus", "a", "b", "c")
            rows = itertools.chain(*map(self._formulas, self.points))
            formulas = [{name: row[name] for name in stated} for row in rows if row["proved"]]
            return bundle.zipped(itertools.chain(*map(self._claims, self.points)), formulas)
        if choice.suffix in export.DRAWINGS:
            raise InputError("this run has many grids. Draw one from a run of job=grid job.n=N.")
        sql = "select rows, min_white from grid_optima where proved"
        minima = {row["rows"]: row["min_white"] for row in self.data.rows(sql)}
        for row in self._formulas(self.only_point()):
            sizes = range(row["first_n"], _LAST_TERM + 1, row["modulus"]) if row["proved"] else ()
            minima |= {n: int(_value(row, n)) for n in sizes}
        return export.b_file(minima, choice)

    def _formulas(self, point: int) -> list[Row]:
        return self.data.rows(
            f"select {_FORMULA} from grid_formulas where point = ? order by residue", point
        )

    def _claims(self, point: int) -> Iterator[bundle.Claim]:
        for size in self.data.rows(
            "select rows from grid_proofs where point = ? order by 1", point
        ):
            (row,) = self.data.rows(
                "from grid_proofs where point = ? and rows = ?", point, size["rows"]
            )
            yield bundle.claim_of(row)

    def _verdict(self, point: int) -> str:
        statements, formulas = [], self._formulas(point)
        for claim in self._claims(point):
            check.check_claim(*claim)
            statements.append(claim.statement)
        for row in formulas:
            check.require(row["first_n"] % row["modulus"] == row["residue"], "a residue is wrong")
            # Either side of an open residue is checked as if it were the exact one.
            for side, prefix in (("whites", ""), ("lower", "lower_")):
                exact = {name: row[prefix + name] for name in "abc"}
                both = [own | {"whites": own[side], "lower": own[side]} for own in statements]
                check.check_formula(row | exact, statements if row["proved"] else both)
        for square in self.data.rows("from grid_optima where point = ? and proved", point):
            for row in formulas:
                if square["rows"] in range(row["first_n"], 10**6, row["modulus"]) and row["proved"]:
                    check.require(
                        _value(row, square["rows"]) == square["min_white"], "a square differs"
                    )
        proved = sum(row["proved"] for row in formulas)
        return f"{proved} of {formulas[0]['modulus']} residues are proved, by certificates alone"


def _value(formula: Row, n: int) -> Fraction:
    a, b, c = (Fraction(formula[name]) for name in "abc")
    return a * n * n + b * n + c


def _stated(formula: Row) -> str:
    def written(prefix: str) -> str:
        terms = zip((formula[prefix + name] for name in "abc"), (" n²", " n", ""), strict=True)
        return " + ".join(number + power for number, power in terms if number != "0").replace(
            "+ -", "- "
        )

    return written("") if formula["proved"] else f"from {written('lower_')} to {written('')}"


VIEW = FormulaView
