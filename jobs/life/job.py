"""3D Life: soups or a pattern under one rule or many, with an optional census."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from triptych.sdk import Job, Run

from .automaton.behaviour import (
    OUTCOMES,
    OUTGROWN,
    PERIODIC,
    SPACESHIP,
    STILL,
    UNSETTLED,
    Tally,
    outcomes,
)
from .automaton.crew import useful_cores
from .automaton.growth import Growth
from .automaton.soups import Batch, Sighting, Wanted, merge, run_soups
from .config import LifeConfig
from .soup_batches import pieces_of, rules_a_task
from .tables import TABLES


async def plan(cfg: LifeConfig, run: Run) -> None:
    """Run every rule on every soup, and emit the rows in order of rule and then of soup."""
    setup, rules, most = cfg.setup(run.seed), cfg.rules(), cfg.soups_a_task()
    if cfg.lacks_a_rule():
        run.warn(
            f"job.pattern is 2D, so its own rule is not used. It runs as one layer under "
            f"{rules[0]}. For another 3D rule, add job.rule."
        )
    wanted = Wanted(cfg.series, cfg.census, cfg.keep_final)
    soups = range(cfg.first_soup, cfg.first_soup + cfg.soups)
    together = rules_a_task(len(rules), len(soups), most, cfg.rows_a_soup())
    calls = (
        (setup, rules[first : first + together], piece, wanted)
        for first in range(0, len(rules), together)
        for piece in pieces_of(soups, most // together, cfg.batch is not None)
    )
    tally, waiting, done = Tally(len(rules), setup.world_size), list[Batch](), 0
    found, first_rule = defaultdict[str, dict[str, Sighting]](dict), 0
    memory = setup.memory(max(rule.states for rule in rules))
    cores = useful_cores(setup.world_size)
    async for batch in run.stream(run_soups, calls, memory=memory, cores=cores):
        tally.add(first_rule, batch.records)
        waiting.append(batch)
        for rule, sightings in zip(batch.rules, batch.sightings, strict=False):
            merge(found[rule], sightings)
        if together == 1 or batch.soups.stop == soups.stop:
            _emit_soups(run, _joined(waiting), cfg.boundary == "open")
            waiting.clear()
        if batch.soups.stop == soups.stop:
            first_rule += together
            for rule in list(found):
                _emit_objects(run, rule, found.pop(rule))
        done += batch.records.size
        run.progress(done, len(rules) * len(soups), f"{done:,} soups")
    names = {"rule": list(map(str, rules)), "rule_name": list(cfg.names().values())}
    run.emit("life_rules", names | tally.columns(len(soups)))


def _joined(batches: list[Batch]) -> Batch:
    """Join batches of the same rules, on soups that follow one another, into one batch."""
    if len(batches) == 1:
        return batches[0]
    finals = [
        final
        for rule in range(len(batches[0].rules))
        for batch in batches
        for final in batch.finals[rule * len(batch.soups) : (rule + 1) * len(batch.soups)]
    ]
    return batches[0]._replace(
        soups=range(batches[0].soups.start, batches[-1].soups.stop),
        records=np.concatenate([batch.records for batch in batches], axis=1),
        series=np.concatenate([batch.series for batch in batches], axis=1),
        finals=finals,
    )


def _emit_soups(run: Run, batch: Batch, is_open: bool) -> None:
    records, steps = batch.records.ravel(), batch.series.shape[2]
    outcome = outcomes(records)
    rule = pa.array(batch.rules).take(np.arange(len(records)) // len(batch.soups))
    soup = np.tile(np.arange(batch.soups.start, batch.soups.stop), len(batch.rules))
    columns = {
        "outcome": pa.array(OUTCOMES).take(outcome),
        "period": pa.array(
            records["period"] + records["ship_period"],
            mask=~np.isin(outcome, (STILL, PERIODIC, SPACESHIP)),
        ),
        "settled_at": pa.array(records["settled_at"], mask=outcome >= UNSETTLED),
        "initial_population": records["initial"],
        "final_population": pa.array(records["final"], mask=outcome == OUTGROWN),
        "escaped": records["escaped"] if is_open else pa.nulls(len(records), pa.int32()),
    }
    run.emit("life_runs", {"rule": rule, "soup": soup, **columns})
    if steps:
        row, step = np.divmod(np.arange(batch.series.size), steps)
        population = batch.series.ravel()
        series = {"step": step, "population": pa.array(population, mask=population < 0)}
        run.emit("life_series", {"rule": rule.take(row), "soup": soup[row], **series})
    if batch.finals:
        run.emit("life_finals", {"rule": rule, "soup": soup, "rle3": batch.finals})


def _emit_objects(run: Run, rule: str, found: dict[str, Sighting]) -> None:
    for figure, count, first_soup in sorted(
        found.values(), key=lambda s: (-s.times, s.figure.code)
    ):
        run.emit(
            "life_growth" if isinstance(figure, Growth) else "life_objects",
            {"rule": rule, **figure._asdict(), "count": count, "first_soup": first_soup},
        )


JOB = Job("life", LifeConfig, TABLES, plan, isolation="shared")
