"""3D Life: an atlas of spaceships, with a verdict for every rule."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triptych.sdk import InputFile, Job, Run, key

from ..automaton.catalogue import Catalogue, speed_of
from ..automaton.obstacles import obstacle
from ..automaton.rules import Rule, require_two_states
from ..automaton.ship_search import search
from ..rule_key import RULE_KEY, rules_of

_SEEDS_A_TASK = 50_000
_FEWEST_TASKS_A_ROUND = 4
_GROWTH = 8
"""A round has this fraction of the tasks before it. Rounds do not depend on `job.seeds`."""


@dataclass
class Config:
    rule: str | InputFile | list[str] = key("all-2011", **RULE_KEY)
    seeds: int = key(2_000_000, "trial flights, for each neighbourhood", low=0, high=10**11)

    def __post_init__(self) -> None:
        require_two_states(rules_of(self.rule), "job=ships")


TABLES = {
    "life_ships": pa.schema(
        {
            **dict.fromkeys(("code", "speed"), pa.string()),
            **dict.fromkeys(("cells", "period", "dx", "dy", "dz"), pa.int32()),
            **dict.fromkeys(("least_rule", "greatest_rule"), pa.string()),
            "rules": pa.int32(),
            "first_seed": pa.int64(),
            "rle3": pa.string(),
        }
    ),
    "life_verdicts": pa.schema(dict.fromkeys(("rule", "verdict", "code", "reason"), pa.string())),
}


async def plan(cfg: Config, run: Run) -> None:
    reasons = {rule: obstacle(rule) for rule in rules_of(cfg.rule)}
    codes: dict[Rule, str] = {}
    for neighbourhood in dict.fromkeys(rule.neighbourhood for rule in reasons):
        rules = [
            r for r, reason in reasons.items() if not reason and r.neighbourhood == neighbourhood
        ]
        if rules:
            codes |= _emit_ships(run, rules, await _search(run, rules, cfg.seeds))
    verdicts = ["ship" if r in codes else "impossible" if reasons[r] else "open" for r in reasons]
    names = {"rule": list(map(str, reasons)), "verdict": verdicts}
    grounds = {"code": list(map(codes.get, reasons)), "reason": list(reasons.values())}
    run.emit("life_verdicts", {**names, **grounds})


async def _search(run: Run, rules: list[Rule], seeds: int) -> Catalogue:
    catalogue, done, speeds = Catalogue(rules), 0, set[tuple[int, ...]]()
    while done < seeds:
        tasks = max(_FEWEST_TASKS_A_ROUND, done // _SEEDS_A_TASK // _GROWTH)
        end = min(seeds, done + tasks * _SEEDS_A_TASK)
        shared = run.seed, rules[0].neighbourhood, catalogue.briefing()
        firsts = range(done, end, _SEEDS_A_TASK)
        calls = ((*shared, range(first, min(first + _SEEDS_A_TASK, end))) for first in firsts)
        async for finds in run.stream(search, calls):
            for find in finds:
                catalogue.add(find)
                if (speed := speed_of(find.figure)) not in speeds:
                    speeds.add(speed)
                    run.say(f"A ship at {_written(speed)}: {find.figure.code} under {find.rule}.")
            done = min(done + _SEEDS_A_TASK, end)
            run.progress(done, seeds, f"{catalogue.has_ship.sum():,} rules, {len(speeds)} speeds")
    return catalogue


def _emit_ships(run: Run, rules: list[Rule], catalogue: Catalogue) -> dict[Rule, str]:
    """Smallest first. Returns the code of each rule's first."""
    codes, rows = np.full(len(rules), None), []
    for find, own, _ in catalogue.smallest_first():
        held, ship = own.holds(catalogue.lives), find.figure._asdict()
        codes[held & ~codes.astype(bool)] = find.figure.code
        facts = {
            "speed": _written(speed_of(find.figure)),
            "rules": held.sum(),
            "first_seed": find.seed,
        }
        rows.append({name: (ship | facts)[name] for name in TABLES["life_ships"].names})
    run.emit("life_ships", rows)
    return {rule: code for rule, code in zip(rules, codes, strict=True) if code}


def _written(speed: tuple[int, ...]) -> str:
    return "({},{},{})c/{}".format(*speed)


JOB = Job("ships", Config, TABLES, plan)
