"""3D Life: search until a still life, an oscillator or a spaceship turns up."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import pyarrow as pa

from triptych.sdk import InputError, Job, Run, key

from ..automaton.figures import Figure
from ..automaton.invariants import Find, hunt
from ..automaton.rules import Rule, require_two_states
from ..config import LifeConfig
from ..sat.boxes import Motion, ladder
from ..sat_plan import SMALL, decide
from ..tables import OBJECTS

_MOTIONS = {
    "still": [Motion()],
    "oscillator": [Motion(2), Motion(3), Motion(4)],
    "spaceship": [Motion(2, (1, 0, 0)), Motion(1, (1, 0, 0)), Motion(4, (1, 1, 0))],
}
"""What the solver is asked for, once soups have found nothing."""
_SYMMETRIES, _FREEDOM = ("none", "diagonal", "square", "cube"), 60


@dataclass
class Config(LifeConfig):
    """The keys of `job=invariants`: those of `job=life`, and what to seek and for how long."""

    want: Literal["still", "oscillator", "spaceship"] = key("still", "the kind of figure to find")
    attempts: int = key(1_000_000, "give up after this many", low=1, high=10**10)
    strategy: Literal["auto", "tiny", "pruning", "soup"] = key(
        "auto", "how an attempt starts; auto takes the others in turn"
    )
    conflicts: int = key(
        10_000, "the solver's work in each task; 0 leaves it out", low=0, high=10**9, added=True
    )

    def __post_init__(self) -> None:
        for name in ("pattern", "series", "keep_final"):
            if getattr(self, name):
                raise InputError(f"job=invariants has no use for job.{name}. Use job=life with it.")
        super().__post_init__()
        require_two_states(self.rules(), "job=invariants")
        self.check_tasks(self.attempts, "job.attempts")


TABLES = {
    "life_objects": OBJECTS,
    "life_searches": pa.schema(
        {
            "rule": pa.string(),
            "found": pa.bool_(),
            "attempts": pa.int64(),
            **dict.fromkeys(("strategy", "reason", "rule_name"), pa.string()),
        }
    ),
}


async def plan(cfg: Config, run: Run) -> None:
    """Search each rule for one figure: by attempts, and then with the solver if they fail.

    The solver first sets aside the rules that can have none. `job.conflicts=0` leaves it out.
    """
    names, motions = cfg.names(), _MOTIONS[cfg.want] if cfg.conflicts else []
    searches: dict[Rule, dict[str, Any]] = {
        rule: {"rule": str(rule), "rule_name": name, "found": False, "attempts": 0}
        for rule, name in names.items()
    }
    for motion in motions[:1]:
        small = partial(ladder, ["cube"], most_freedom=SMALL if cfg.want == "still" else 0)
        for rule, verdict in (await decide(run, [*names], motion, small, cfg.conflicts)).items():
            searches[rule]["reason"] = verdict.reason

    def keep(rule: Rule, figure: Figure, strategy: str, attempt: int | None) -> None:
        sighting = {"count": 1, "first_soup": attempt}
        run.emit("life_objects", {"rule": str(rule), **figure._asdict(), **sighting})
        if len(names) > 1:
            run.say(f"{rule} has {figure.code}, of {figure.cells} cells.")
        searches[rule] |= {"found": True, "strategy": strategy}

    hopeful = [rule for rule in names if not searches[rule].get("reason")]
    for rule in hopeful:
        find = await _search(cfg, run, rule)
        searches[rule]["attempts"] = find.attempt - cfg.first_soup + 1 if find else cfg.attempts
        if find:
            keep(rule, find.figure, find.strategy, find.attempt)
    for motion in motions:
        left = [rule for rule in hopeful if not searches[rule]["found"]]
        boxes = partial(ladder, _SYMMETRIES, most_freedom=_FREEDOM)
        for rule, verdict in (await decide(run, left, motion, boxes, cfg.conflicts)).items():
            if verdict.find:
                keep(rule, verdict.find.figure, "solver", None)
    for search in searches.values():
        run.emit("life_searches", search)


async def _search(cfg: Config, run: Run, rule: Rule) -> Find | None:
    setup, batch = cfg.setup(run.seed), cfg.batch or max(1, cfg.soups_a_task() // 2)
    attempts = range(cfg.first_soup, cfg.first_soup + cfg.attempts)
    pieces = (attempts[first : first + batch] for first in range(0, len(attempts), batch))
    calls, made = ((setup, rule, cfg.want, cfg.strategy, piece) for piece in pieces), 0
    async for find in run.stream(hunt, calls, memory=setup.memory()):
        if find:
            return find
        made += batch
        run.progress(made, len(attempts), f"{rule}: {made:,} attempts")
    return None


JOB = Job("invariants", Config, TABLES, plan, isolation="shared")
