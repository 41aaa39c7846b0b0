"""3D Life: an atlas of spaceships, with a verdict for every rule."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from triptych.sdk import InputFile, Job, Run, key

from ..automaton.catalogue import Catalogue, speed_of
from ..automaton.figures import Figure
from ..automaton.rules import Rule, require_two_states
from ..automaton.ship_impossibility import is_searched, obstacle
from ..automaton.ship_search import search
from ..rule_key import RULE_KEY, names_of, rules_of
from ..sat.boxes import Box, Motion, Triple, boxes_of
from ..sat_plan import decide

_SEEDS_A_TASK = 50_000
_FEWEST_TASKS_A_ROUND = 4
_GROWTH = 8
"""A round has this fraction of the tasks before it. Rounds do not depend on `job.seeds`."""
_FOR_THE_SOLVER: dict[Motion, list[Triple]] = {
    Motion(1, (1, 0, 0)): [(4, 7, 7), (4, 8, 8), (5, 11, 11), (5, 12, 12)],
    Motion(2, (1, 0, 0)): [(4, 6, 6), (4, 7, 7), (6, 8, 8), (7, 9, 9)],
}
"""Boxes with the square's symmetry, for ships too large to turn up by chance."""


@dataclass
class Config:
    """The keys of `job=ships`: the rules, and the effort of the flights and of the solver."""

    rule: str | InputFile | list[str] = key("all-2011", **RULE_KEY)
    seeds: int = key(2_000_000, "trial flights, for each neighbourhood", low=0, high=10**11)
    conflicts: int = key(
        0, "the solver's work in each task, on rules left open", low=0, high=10**9, added=True
    )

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
    "life_verdicts": pa.schema(
        dict.fromkeys(("rule", "verdict", "code", "reason", "rule_name"), pa.string())
    ),
}


async def plan(cfg: Config, run: Run) -> None:
    """Seek ships by trial flights, then with the solver if asked, and emit each rule's verdict."""
    given = names_of(cfg.rule)
    reasons = {rule: obstacle(rule) for rule in given}
    codes: dict[Rule, str] = {}
    for neighbourhood in dict.fromkeys(rule.neighbourhood for rule in reasons):
        rules = [r for r in reasons if r.neighbourhood == neighbourhood and is_searched(r)]
        if not all(map(reasons.get, rules)):
            codes |= _emit_ships(run, rules, await _search(run, rules, cfg.seeds))
    for motion, shapes in _FOR_THE_SOLVER.items() if cfg.conflicts else ():
        left = [rule for rule, reason in reasons.items() if not reason and rule not in codes]
        decided = await decide(run, left, motion, partial(_boxes, shapes), cfg.conflicts)
        finds = {rule: verdict.find for rule, verdict in decided.items() if verdict.find}
        codes |= {rule: find.figure.code for rule, find in finds.items()}
        for find in dict.fromkeys(finds.values()):
            run.emit("life_ships", _row(find.figure, sum(map(find.rules.admits, reasons)), None))
    verdicts = ["ship" if r in codes else "impossible" if reasons[r] else "open" for r in reasons]
    names = {"rule": list(map(str, reasons)), "verdict": verdicts}
    grounds = {"code": list(map(codes.get, reasons)), "reason": list(reasons.values())}
    run.emit("life_verdicts", {**names, **grounds, "rule_name": list(given.values())})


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
    """Emit the catalogue's ships, smallest first, and return the code of each rule's first."""
    codes, rows = np.full(len(rules), None), []
    for find, own, _ in catalogue.smallest_first():
        held = own.holds(catalogue.lives)
        codes[held & ~codes.astype(bool)] = find.figure.code
        rows.append(_row(find.figure, held.sum(), find.seed))
    run.emit("life_ships", rows)
    return {rule: code for rule, code in zip(rules, codes, strict=True) if code}


def _row(ship: Figure, rules: int, seed: int | None) -> dict[str, Any]:
    facts = {"speed": _written(speed_of(ship)), "rules": rules, "first_seed": seed}
    return {name: (ship._asdict() | facts)[name] for name in TABLES["life_ships"].names}


def _boxes(shapes: list[Triple], motion: Motion) -> list[Box]:
    return [box for sides in shapes for box in boxes_of(sides, "square", motion)]


def _written(speed: tuple[int, ...]) -> str:
    return "({},{},{})c/{}".format(*speed)


JOB = Job("ships", Config, TABLES, plan, isolation="shared")
