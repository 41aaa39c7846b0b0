"""What a search for invariant figures found."""

from collections.abc import Iterator

from triptych.sdk.views import Answer, Block, Row, Table, counted

from ..patterns_view import PatternsView
from ..view import LifeView
from ..wording import explained


class InvariantsView(LifeView):
    """The view of a run of `job=invariants`."""

    about = "A search in the 3D Game of Life for one figure that stays, repeats or travels."
    flags = PatternsView.flags

    def summary(self, top: int) -> Iterator[Block]:
        """Yield a sentence on what was found, and a table of the first `top` searches."""
        rows = self.data.rows(
            "select point, rule, s.job_want as want, found, attempts, strategy, code, cells, period"
            " from life_searches s left join life_objects using (point, rule) order by point, rule"
        )
        first, finds = rows[0], sum(row["found"] for row in rows)
        searches = self.data.rows("from life_searches")
        reasons = [row["reason"] for row in searches if row.get("reason")]
        if len(rows) > 1:
            hopeless = f" For {len(reasons):,} there can be none." if reasons else ""
            yield Answer(f"{finds:,} of {len(rows):,} searches found their figure.{hopeless}")
        elif first["strategy"] == "solver":
            yield Answer(f"Soups found none, but the solver found {first['code']}.")
        elif finds:
            yield Answer(
                f"Found {first['code']} under {first['rule']} in "
                f"{counted(first['attempts'], 'attempt')}."
            )
        elif reason := next(iter(reasons), None):
            kind = first["want"].replace("still", "still life")
            yield Answer(f"{first['rule']} can have no {kind}: {explained(reason)}.")
        else:
            yield Answer(
                f"No such figure under {first['rule']} in {counted(first['attempts'], 'attempt')}. "
                "A larger job.attempts carries on from here."
            )
        yield Table("Searches", self.labelled(rows[:top]), len(rows))

    def charts(self) -> Iterator[Block]:
        """Yield the gallery of the figures that were found."""
        return self.gallery()

    def key_results(self) -> dict[int, Row]:
        """Return, by point, the number of finds and the total of attempts."""
        sql = "select point, count_if(found)::bigint as finds, sum(attempts)::bigint as attempts"
        return {
            row.pop("point"): row for row in self.data.rows(f"{sql} from life_searches group by 1")
        }


VIEW = InvariantsView
