"""Checks the proof in this folder, in whole numbers. README.md has the argument and the format."""

import hashlib
import json
import sys
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

STEPS = ((0, 1), (1, 0), (1, 1), (1, -1))
NEVER = 1 << 50
MOST_CASES = 2_000_000


def require(holds: Any, flaw: str) -> None:
    """Raise ValueError with the flaw unless the condition holds."""
    if not holds:
        raise ValueError(flaw)


def runs(cells: Any, p: int) -> list[Any]:
    """Return, by direction, the 1st, 2nd, ... p-th cells of all its runs, as p arrays."""
    found = []
    for down, right in STEPS:
        height, width = cells.shape[0] - (p - 1) * down, cells.shape[1] - (p - 1) * abs(right)
        corners = [(i * down, i * right + (p - 1) * (right < 0)) for i in range(p)]
        if height > 0 and width > 0:
            found.append([cells[y : y + height, x : x + width] for y, x in corners])
    return found


def whites(claim: Any, picture: str) -> list[int]:
    """Return the four terms of the grid's whites, after checking that it stretches legally."""
    p, period, (top, left) = claim["p"], claim["period"], claim["bands"]
    grid, counts = np.array([list(line) for line in picture.split()]) != ".", {}
    require(period == 0 or period >= p - 1, "the bands are too narrow")
    for m, k in product(range(3 if period else 1), repeat=2):
        ys = [*range(top), *list(range(top, top + period)) * m, *range(top + period, len(grid))]
        xs = [
            *range(left),
            *list(range(left, left + period)) * k,
            *range(left + period, len(grid[0])),
        ]
        black = grid[ys][:, xs]
        require(
            black.shape == (claim["rows"] + m * period, claim["cols"] + k * period), "wrong size"
        )
        require(not any(np.all(run, axis=0).any() for run in runs(black, p)), "a run is black")
        counts[m, k] = int((~black).sum())
    none, rows, cols, both = (
        counts.get(at, counts[0, 0]) for at in ((0, 0), (1, 0), (0, 1), (1, 1))
    )
    return [none, rows - none, cols - none, both - rows - cols + none]


def packing_bound(claim: Any, numbers: Any) -> list[int]:
    """Return the four terms of the lower bound from runs that share no cell."""
    pieces = numbers.reshape(-1, 4)
    p, rows, cols, period = (claim[name] for name in ("p", "rows", "cols", "period"))
    y, x = (pieces[:, [axis]] + pieces[:, [axis + 2]] * np.arange(p) for axis in (0, 1))
    require(set(map(tuple, pieces[:, 2:].tolist())) <= set(STEPS), "a run bends")
    require(((y >= 0) & (y < rows) & (x >= 0) & (x < cols)).all(), "a run leaves the board")
    require(np.unique(y * cols + x).size == y.size and period % p == 0, "runs overlap")
    return [len(pieces), period // p * cols, period // p * rows, period // p * period]


@cache
def strip_tables(p: int, height: int, width: int) -> tuple[Any, Any, Any, Any]:
    """Return which steps are barred, and each state's newest row and left and right overlaps."""
    windows, places = (
        np.arange(1 << (height + 1) * width),
        1 << np.arange((height + 1) * width)[::-1],
    )
    barred = np.zeros(len(windows), np.int64)
    for run in runs(places.reshape(-1, width), p):
        for cells in np.sum(run, axis=0).ravel():
            barred[windows & cells == 0] = NEVER
    white = (windows[: 1 << height * width, None] & places[width:] > 0).reshape(-1, height, width)
    left, right = (
        side.reshape(len(white), -1) @ places[width + height :]
        for side in (white[..., :-1], white[..., 1:])
    )
    return barred.reshape(len(white), -1), white[:, -1], left, right


def strips_bound(claim: Any, numbers: Any) -> list[int]:
    """Return the four terms of the lower bound from the strips' cheapest fillings."""
    rows, cols, period, top, first, height, width, unit = numbers[:8].tolist()
    require(unit > 0 and 0 < width <= cols and period >= 0 and 0 <= top <= rows, "bad layout")
    barred, newest, left, right = strip_tables(claim["p"], height, width)
    strips = cols + period - width + 1
    laps, prices = numbers[8 : 8 + strips], numbers[8 + strips :]
    prices = prices.reshape(rows + period, strips - 1, 1 << height * (width - 1))
    if period:
        require(0 < first < strips - period, "the band of strips is at the border")
        require(
            (prices[:, first - 1] == prices[:, first - 1 + period]).all(), "the band's sides differ"
        )

    def descend(least: Any, strip: int, start: int, stop: int) -> Any:
        own = unit * (newest.sum(axis=1) if strip == strips - 1 else newest[:, 0].astype(np.int64))
        for row in prices[start:stop]:
            least = (least[:, None] + barred).reshape(1 << width, -1).min(axis=0) + own
            least += row[strip][right] if strip < strips - 1 else 0
            least = np.minimum(least - (row[strip - 1][left] if strip else 0), NEVER)
        return least

    terms = [0, 0, 0, 0]
    for strip, lap in enumerate(laps.tolist()):
        least = descend(np.array([NEVER] * (len(left) - 1) + [0]), strip, 0, top)
        for attempt in range(101 if period else 0):
            again = descend(least, strip, top, top + period) - lap
            if (again >= least).all():
                break
            require(attempt < 100, "a band costs less than is stated")
            least = np.minimum(least, again)
        at = 2 * (first <= strip < first + period)
        terms[at] += int(descend(least, strip, top + period, rows + period).min())
        terms[at + 1] += lap if period else 0
    m, k = ((claim[name] - own) // (period or 1) for name, own in (("rows", rows), ("cols", cols)))
    times = claim["period"] // (period or 1)
    stretched = [rows + m * period, cols + k * period, times * period]
    fits = stretched == [claim[name] for name in ("rows", "cols", "period")]
    require(fits and min(m, k, times) >= 0, "it is for another board")
    base, down, across, both = -(-terms[0] // unit), *(term // unit for term in terms[1:])
    base += m * down + k * across + m * k * both
    return [base, times * (down + k * both), times * (across + m * both), times * times * both]


def cases_bound(claim: Any, numbers: Any) -> list[int]:
    """Prove one board's claimed lower bound by cases, and return its four terms.

    It splits into cases, a few cells at a time, until each costs as much as is claimed.
    """
    rows, cols, period, _, _, height, width, unit = numbers[:8].tolist()
    is_single = (rows, cols, period, 0) == (claim["rows"], claim["cols"], 0, claim["period"])
    require(is_single and unit > 0 and 0 < width <= cols, "bad layout")
    barred, newest, left, right = strip_tables(claim["p"], height, width)
    strips, most = cols - width + 1, unit * (claim["lower"][0] - 1)
    prices = numbers[8 + strips :].reshape(rows, strips - 1, 1 << height * (width - 1))
    after = (np.arange(len(left))[:, None] << width | np.arange(1 << width)) % len(left)
    costs, ahead = np.zeros((2, rows + 1, strips, len(left)), np.int64)
    for row, strip in product(reversed(range(rows)), range(strips)):
        cost = unit * (newest.sum(axis=1) if strip == strips - 1 else newest[:, 0].astype(np.int64))
        cost += prices[row, strip][right] if strip < strips - 1 else 0
        cost -= prices[row, strip - 1][left] if strip else 0
        costs[row, strip] = cost + ahead[row + 1, strip]
        ahead[row, strip] = (barred + costs[row, strip][after]).min(axis=1)
    states, bounds = np.full((1, strips), len(left) - 1), ahead[0, :, -1].sum(keepdims=True)
    for row, strip in product(range(rows), range(strips)):
        fills, old = np.arange(2 if strip else 1 << width)[None], states[:, [strip]]
        fills = (states[:, [strip - 1]] << 1 | fills) % (1 << width) if strip else fills
        new = after[old, fills]
        rise = barred[old, fills] + costs[row, strip][new] - ahead[row, strip][old]
        case, fill = np.nonzero(bounds[:, None] + rise <= most)
        require(len(case) <= MOST_CASES, "too many cases stay open")
        states, bounds = states[case], bounds[case] + rise[case, fill]
        states[:, strip] = new[case, fill]
    require(not len(states), "a case costs less than is stated")
    return [claim["lower"][0], 0, 0, 0]


def check_claim(claim: Any, picture: str, certificate: bytes) -> str:
    """Check a claim's grid and certificate, and return it in words. A flaw raises an error."""
    require(
        hashlib.sha256(certificate).hexdigest() == claim["sha256"], "the certificate is changed"
    )
    numbers, size = (
        np.frombuffer(certificate, "<i4").astype(np.int64),
        "{rows} x {cols}".format(**claim),
    )
    bound = {"packing": packing_bound, "strips": strips_bound, "cases": cases_bound}[claim["kind"]](
        claim, numbers
    )
    require(whites(claim, picture) == claim["whites"], "the grid's whites are not as stated")
    require(
        all(a >= b for a, b in zip(bound, claim["lower"], strict=True)), "the bound is overstated"
    )
    form = "{} + {} m + {} k + {} m k" if claim["period"] else "{}"
    size = (
        "({rows} + {period} m) x ({cols} + {period} k)".format(**claim) if claim["period"] else size
    )
    low, high = (form.format(*claim[name]) for name in ("lower", "whites"))
    return f"p = {claim['p']}, {size}: " + (
        f"exactly {high}" if low == high else f"from {low} to {high}"
    )


def squares(p: int, claims: list[Any]) -> dict[int, Any]:
    """Return the claims that settle a square, by its side."""
    return {
        own["rows"]: own
        for own in claims
        if (own["p"], own["cols"], own["lower"]) == (p, own["rows"], own["whites"])
    }


def check_formula(formula: Any, claims: list[Any]) -> str:
    """Check that a formula follows from the claims, and return the theorem in words.

    Claims settle the first sizes one by one, and then one that stretches settles all the rest.
    """
    p, n, modulus = formula["p"], formula["first_n"], formula["modulus"]
    a, b, c = (Fraction(formula[name]) for name in "abc")
    tight = squares(p, claims)
    while True:
        require(
            modulus > 0 and n in tight and tight[n]["period"] in (0, modulus),
            f"n = {n} is not settled",
        )
        base, rows, cols, both = tight[n]["whites"]
        for m in range(3 if tight[n]["period"] else 1):
            side = n + m * modulus
            require(
                base + m * (rows + cols) + m * m * both == a * side**2 + b * side + c,
                "wrong formula",
            )
        if tight[n]["period"]:
            sizes = (
                f"n = {formula['first_n']}, {formula['first_n'] + modulus}, ... (every {modulus})"
            )
            return f"THEOREM. p = {p}, {sizes}: the fewest whites are ({a}) n^2 + ({b}) n + ({c})"
        n += modulus


def coverage(p: int, formulas: list[Any], claims: list[Any]) -> str:
    """Return a sentence on which n the formulas and claims for p cover."""
    own = [formula for formula in formulas if formula["p"] == p]
    modulus = own[0]["modulus"]
    firsts = {f["first_n"] % modulus: f["first_n"] for f in own if f["modulus"] == modulus}
    if len(firsts) < modulus:
        return f"For p = {p} these cover only {len(firsts)} of the {modulus} residues."
    n, settled = max(firsts.values()), squares(p, claims)
    while n > 1 and (n - 1 in settled or n - 1 >= firsts[(n - 1) % modulus]):
        n -= 1
    return f"For p = {p} these cover every n from {n}."


def main(folder: Path) -> int:
    """Check and print all that a folder claims. Return 0, or 1 at the first flaw."""
    name = "claims.json"
    try:
        proof = json.loads(
            (folder / name).read_text(), parse_float=lambda _: require(False, "a float")
        )
        require(proof["claims"], "nothing is claimed")
        for claim in proof["claims"]:
            name = claim["name"]
            picture, certificate = folder / f"{name}.txt", folder / f"{name}.bin"
            print(check_claim(claim, picture.read_text(), certificate.read_bytes()), flush=True)
        name = "claims.json"
        for formula in proof["formulas"]:
            print(check_formula(formula, proof["claims"]))
        for p in sorted({formula["p"] for formula in proof["formulas"]}):
            print(coverage(p, proof["formulas"], proof["claims"]))
    except Exception as flaw:
        print(f"FLAW in {name}: {flaw}")
        return 1
    print("All of the above is proved.")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parent))
