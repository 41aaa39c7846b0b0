"""How far one hard board could be spread. It takes long, so only `ARGS=hard_board` runs it."""

from unittest.mock import patch

from tests.benchmarks.measure import Figure, execute
from tests.support import rows
from triptych.jobs.grid.covering_methods import CoveringSearch
from triptych.jobs.grid.solver.search_result import batches_of

BOARD = "job.p=6 job.n=18"


def longest_chain():
    """A task can start once its parent has ended, and a round once the round before has."""
    usual, ends = CoveringSearch._branches, [0.0]

    async def timed(search, goal):
        starts, spent = [max(ends)] * len(search._tree.open), search.run.seconds
        async for outcome in usual(search, goal):
            ends.append(starts.pop() + search.run.seconds - spent)
            spent = search.run.seconds
            starts += [ends[-1] for _ in batches_of(outcome.open_prefixes)]
            yield outcome

    with patch.object(CoveringSearch, "_branches", timed):
        results = execute("job=grid", *BOARD.split())
    tasks, (optimum,) = rows(results, "tasks"), rows(results, "grid_optima")
    work = sum(task["seconds"] for task in tasks)
    chain = max(ends) + sum(task["seconds"] for task in tasks if task["function"] != "search")
    detail = f"{work:.0f} s in {len(tasks):,} tasks, a chain of {chain:.1f} s"
    detail += f"; {optimum['min_white']} whites"
    yield Figure(
        f"grid {BOARD}: the work over its longest chain", work / chain, "x", 30, detail=detail
    )


BENCHMARKS = (longest_chain,)
