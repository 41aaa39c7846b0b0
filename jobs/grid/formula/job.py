"""Finds formulas for the fewest whites on an n x n board, and their proofs."""

from dataclasses import dataclass

from triptych.sdk import Job, Run, key

from ..solver.board import Board, drawn
from ..stretch.certify import memory_for
from ..stretch.frame import WINDOWS, Frame
from ..stretch.guess import quadratic
from ..stretch.pieces import Piece, packed_period, packed_piece, single_piece, small_piece
from ..stretch_plans import Survey, solve_all, stretch, survey
from ..tables import FORMULA_TABLES

Firsts = list[tuple[int, int]]
"""Each formula's first n, and its modulus."""


@dataclass
class Config:
    """The grid_formula job's keys."""

    p: int = key(3, "the length of the forbidden run of blacks", low=1, high=13)
    every_n: bool = key(False, "prove the squares before each formula begins, too", added=True)


async def plan(cfg: Config, run: Run) -> None:
    """Emit a formula for each residue of n, with the grids and certificates behind it.

    With `every_n`, the squares before each formula begins get a grid and a certificate too.
    """
    firsts = await (_by_prices if cfg.p in WINDOWS else _by_packing)(run, cfg.p)
    sizes = sorted(n for first, step in firsts for n in range(first - step, 0, -step))
    boards = [Board(n, n, cfg.p) for n in sizes if cfg.every_n]
    async for piece in run.stream(small_piece, zip(boards)):
        _emit_piece(run, piece)


async def _by_packing(run: Run, p: int) -> Firsts:
    period = packed_period(p)
    frames = [(Frame(p, n, n, period),) for n in range(p, p + period)]
    return _emit(run, [piece async for piece in run.stream(packed_piece, frames)], {})


async def _by_prices(run: Run, p: int) -> Firsts:
    known = await survey(run, p)
    frames = [known.frame_for(residue, residue, known.period) for residue in range(known.period)]
    pieces = await stretch(run, frames, known)
    if missing := len(frames) - len(pieces):
        run.warn(f"For {missing} residues no best grid was found to repeat, so they have no row.")
    earlier = [
        (Frame(p, n, n, 0), bound)
        for frame, _, bound in pieces
        for n in range(frame.rows - known.period, known.first_n - 1, -known.period)
    ]
    await solve_all(run, [Board(frame.rows, frame.rows, p) for frame, _ in earlier], known)
    calls = []
    for frame, bound in earlier:
        standing, grids = known.square(frame.rows)
        reaches = bound.frame.rows <= frame.rows
        calls.append(
            (frame, grids[0], bound.on(frame).certificate if reaches else standing.certificate)
        )
    memory = max((memory_for(frame) for frame, _ in earlier), default=0)
    singles = [piece async for piece in run.stream(single_piece, calls, memory=memory)]
    _emit_squares(run, known)
    return _emit(run, pieces, {piece.frame.rows: piece for piece in singles})


def _emit(run: Run, pieces: list[Piece], singles: dict[int, Piece]) -> Firsts:
    firsts = []
    for piece in sorted(pieces, key=lambda piece: piece.frame.rows % piece.frame.period):
        p, n, _, period = piece.frame
        upper, lower = quadratic(piece.grid.whites(), n, period), quadratic(piece.lower, n, period)
        _emit_piece(run, piece)
        while (single := singles.get(n - period)) and piece.is_tight and single.is_tight:
            if single.lower.base != sum(
                own * (n - period) ** (2 - i) for i, own in enumerate(upper)
            ):
                break
            _emit_piece(run, single)
            n -= period
        names = "a", "b", "c", "lower_a", "lower_b", "lower_c"
        formula = dict(zip(names, map(str, (*upper, *lower)), strict=True))
        where = {"p": p, "modulus": period, "residue": n % period, "first_n": n}
        run.emit("grid_formulas", where | formula | {"proved": upper == lower})
        firsts.append((n, period))
    return firsts


def _emit_piece(run: Run, piece: Piece) -> None:
    grid, certificate = piece.grid, piece.bound.on(piece.frame).certificate
    bands = {"band_row": grid.band_row, "band_col": grid.band_col, "picture": drawn(grid.white)}
    bounds = {"whites": list(grid.whites()), "lower_bounds": list(piece.lower)}
    run.emit("grid_proofs", [piece.frame._asdict() | bands | bounds | certificate._asdict()])


def _emit_squares(run: Run, known: Survey) -> None:
    for (n, _, p), (standing, _) in sorted(known.solved.items()):
        bounds = {"min_white": standing.upper, "lower_bound": standing.lower}
        how = {"proved": standing.is_proved, "method": "strips"}
        run.emit("grid_optima", {"rows": n, "cols": n, "p": p, **bounds, **how})


JOB = Job("grid_formula", Config, FORMULA_TABLES, plan, family="grid", isolation="shared")
