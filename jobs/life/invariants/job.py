"""3D Life: search until a still life, an oscillator or a spaceship turns up."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from triptych.sdk import InputError, Job, Run, key

from ..automaton.invariants import Find, hunt
from ..automaton.rules import Rule, require_two_states
from ..config import LifeConfig
from ..tables import OBJECTS


@dataclass
class Config(LifeConfig):
    want: Literal["still", "oscillator", "spaceship"] = key("still", "the kind of figure to find")
    attempts: int = key(1_000_000, "give up after this many", low=1, high=10**10)
    strategy: Literal["auto", "tiny", "pruning", "soup"] = key(
        "auto", "how an attempt starts; auto takes the others in turn"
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
        {"rule": pa.string(), "found": pa.bool_(), "attempts": pa.int64(), "strategy": pa.string()}
    ),
}


async def plan(cfg: Config, run: Run) -> None:
    for rule in (rules := cfg.rules()):
        search = {"rule": str(rule), "found": False, "attempts": cfg.attempts}
        if find := await _search(cfg, run, rule):
            sighting = {"count": 1, "first_soup": find.attempt}
            run.emit("life_objects", {"rule": str(rule), **find.figure._asdict(), **sighting})
            if len(rules) > 1:
                run.say(f"{rule} has {find.figure.code}, of {find.figure.cells} cells.")
            made = find.attempt - cfg.first_soup + 1
            search |= {"found": True, "attempts": made, "strategy": find.strategy}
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


JOB = Job("invariants", Config, TABLES, plan)
