"""The grid job, which finds the fewest cells to whiten so that no p blacks line up."""

from triptych.sdk import Job, Run

from . import checker
from .config import Config
from .large_boards import settle_large
from .methods import Solver
from .solver.board import drawn
from .solver.known_bounds import construct, construct_relative
from .tables import BOARD_TABLES


async def plan(cfg: Config, run: Run) -> None:
    """Solve one board, and emit its bounds, its best grids and its certificate."""
    if cfg.is_large:
        await _large(cfg, run)
        return
    if cfg.is_relative:
        standing = await run.one(construct_relative, cfg.puzzle)
    else:
        standing = await run.one(construct, cfg.board)
    solver = Solver(cfg, run, standing)
    is_settled = cfg.method == "auto" and standing.is_proved and not cfg.count
    if not is_settled:
        await solver.search()
    if not solver.stored:
        solver.store([standing.grid])
    method = "construction" if is_settled else solver.method
    run.emit(
        "grid_optima",
        solver.shape | _optimum(standing.upper, standing.lower, method) | solver.counts,
    )
    run.emit("grid_certificates", solver.shape | standing.certificate._asdict())


async def _large(cfg: Config, run: Run) -> None:
    shape = {"rows": cfg.n, "cols": cfg.cols or cfg.n, "p": cfg.p}
    if cfg.time_limit is not None:
        run.warn("job.time_limit does not apply to a board that is stretched.")
    white, certificate = await settle_large(run, cfg.board)
    picture = drawn(white.T if shape["rows"] < shape["cols"] else white)
    (whites,) = checker.whites_in([picture], **shape)
    method = "stretch" if certificate.kind == "stretch" else "construction"
    run.emit("grid_solutions", shape | {"picture": picture})
    run.emit("grid_optima", shape | _optimum(whites, certificate.certified_bound, method))
    run.emit("grid_certificates", shape | certificate._asdict())


def _optimum(upper: int, lower: int, method: str) -> dict[str, object]:
    return {"min_white": upper, "lower_bound": lower, "proved": lower >= upper, "method": method}


JOB = Job("grid", Config, BOARD_TABLES, plan, family="grid", isolation="shared")
