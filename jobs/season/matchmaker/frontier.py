"""Tells a designer which policies are worth choosing between, in each game of a run."""

from collections.abc import Iterator
from functools import cached_property, partial

from triptych.sdk.views import Answer, Block, Estimate, Note, Row, View, estimate

from ..comparing import Repeats, choices_of, is_below, leaders, rivals
from ..wording import listed

_POLICY_KEYS = (
    *("queue", "window", "widening", "period", "min_lobby", "short_after"),
    *("max_latency", "relaxing", "score", "elo_k"),
)
FIGURES = {
    **{
        name: name
        for name in ("wait_median", "wait_p95", "wait_p99", "skill_spread", "team_gap", "latency")
    },
    **{name: f"100 * {name} / nullif(tickets, 0)" for name in ("gave_up", "starved")},
}
"""Less is better in each. The last two are per cent of tickets."""
_TRADED = ("wait_p95", "skill_spread")
_MOST_COMPARED = 60


class Frontier:
    """A comparison of one game's points, which differ only in policy and met the same tickets."""

    def __init__(self, view: View, game: str, points: list[int], figures: dict[int, Row]) -> None:
        self.game, self.points, self._figures = game, points, figures

        def unused(point: int) -> tuple[str, ...]:
            reaches = view.parameters(point)["job.queue"] in ("window", "batch")
            return () if reaches else ("job.window", "job.widening")

        self.names = choices_of(view, points, unused)
        self._has_twins = len({*self.names.values()}) < len(points)
        if self._has_twins:
            self.names = choices_of(view, points, lambda _: ())
        if len(points) == 1:
            self.names = {points[0]: f"queue={view.parameters(points[0])['job.queue']}"}

    @classmethod
    def all_of(cls, view: View) -> list["Frontier"]:
        """Return a frontier for each game among the view's points."""
        lists = ", ".join(f"list({sql} order by repeat) as {name}" for name, sql in FIGURES.items())
        lists += ", list(100 * greatest(0, waiting - job_lobby) / nullif(tickets, 0)) as backlog"
        sql = f"select point, {lists} from matchmaker_metrics where split = 'all' group by point"
        figures = {row["point"]: row for row in view.data.rows(sql)}
        return [cls(view, *each, figures) for each in rivals(view, _POLICY_KEYS).items()]

    def repeats(self, point: int, figure: str) -> Repeats:
        """Return a point's value of one of FIGURES, or of `backlog`, in each repeat."""
        return self._figures[point][figure]  # type: ignore[no-any-return]

    def mean(self, point: int, figure: str) -> Estimate:
        """Return a figure's mean across a point's repeats, with its 95% interval."""
        return estimate(self.repeats(point, figure))

    @cached_property
    def beaten(self) -> dict[int, int]:
        """Map each beaten point to one that beats it.

        A policy beats another if it wins on waiting and on fairness, and loses on nothing. The map
        is empty if there are too many points to compare pair by pair.
        """
        some = self.points if len(self.points) <= _MOST_COMPARED else []
        return {own: other for own in some for other in some if self._beats(other, own)}

    def _beats(self, one: int, other: int) -> bool:
        def leads(a: int, b: int, figure: str) -> bool:
            return is_below(self.repeats(a, figure), self.repeats(b, figure))

        return all(leads(one, other, figure) for figure in _TRADED) and not any(
            leads(other, one, figure) for figure in FIGURES
        )

    def answers(self) -> Iterator[Block]:
        """Yield the game's verdicts: what waiting buys, which policies lead, and any caveats."""
        where = f"With {self.game}: " if self.game else ""
        yield from self._trade(where)
        if self._has_twins:
            yield Note("job.window and job.widening change only job.queue=window and batch.")
        if growing := [
            self.names[p] for p in self.points if (self.mean(p, "backlog").mean or 0) > 5
        ]:
            yield Note(
                f"{where}Under {listed(growing[:4])}, over 5% of tickets are still waiting "
                f"at the end, so the waits depend on job.hours. The queue may lack servers, "
                f"or the parties that fill its teams."
            )
        if len(self.points) == 1:
            return
        if len(self.repeats(self.points[0], "wait_p95")) == 1:
            yield Note(
                f"{where}One repeat has no intervals, so no policy is called best. Raise "
                f"job.repeats."
            )
        else:
            for figure, best in (
                ("wait_p95", "lowest 95th percentile wait"),
                ("skill_spread", "most even lobbies"),
            ):
                close = leaders(self.points, partial(self.repeats, figure=figure))
                names = [self.names[point] for point in close]
                if len(close) == 1:
                    yield Answer(f"{where}{names[0]} has the {best}: {self._in_words(close[0])}.")
                elif close:
                    yield Answer(
                        f"{where}{listed(names, 3)} are within noise of each other for the {best}."
                    )
            if len(self.points) > _MOST_COMPARED:
                yield Note(f"Over {_MOST_COMPARED} policies are not compared pair by pair.")

    def _trade(self, where: str) -> Iterator[Block]:
        """Yield a sentence on the wait that players will see, and the fairness that it buys."""
        means = {p: [self.mean(p, name).mean for name in _TRADED] for p in self.points}
        known = {
            p: (wait, spread) for p, (wait, spread) in means.items() if spread and wait is not None
        }
        if len(known) < 2:
            yield from (
                Answer(f"{where}{self._in_words(p)}.") for p in self.points[:1] if len(means) == 1
            )
            return
        quick, fair = min(known, key=known.__getitem__), min(known, key=lambda p: known[p][1])
        text = f"With {self.names[quick]}, 95% of tickets wait at most {known[quick][0]:.3g} s"
        if fair == quick:
            yield Answer(f"{where}{text}, and no policy here that waits longer had closer lobbies.")
        else:
            yield Answer(
                f"{where}{text}. With {self.names[fair]} that is {known[fair][0]:.3g} s, and the "
                f"skills in a lobby are {1 - known[fair][1] / known[quick][1]:.0%} closer."
            )

    def _in_words(self, point: int) -> str:
        wait, spread, gave_up, starved = (
            self.mean(point, n) for n in (*_TRADED, "gave_up", "starved")
        )
        if wait.mean is None:
            return "no ticket arrived"
        fairness = (
            "no match starts" if spread.mean is None else f"a lobby's skill spread is {spread}"
        )
        return (
            f"95% of tickets wait at most {wait} s, {fairness}, {gave_up.mean:.3g}% give up and "
            f"{starved.mean:.3g}% starve"
        )
