"""Reads a score in one cell, like "2-1", "W 3-1", "1-1 (4-3 pens)" or "4-6 6-3 [10-8]"."""

import math
import re

VOID = r".*\b(?:cancell?ed|abandoned|void|no result|no contest|bye)\b.*|nr|nc|nc/nc"
"""A match that will never have a result."""
WALKOVER = r".*\b(?:walk-? ?over|w/o|awarded|forfeit(?:ed)?)\b.*|w\.?o\.?"
"""A match that was given to one side, and will not be played."""
UNPLAYED = rf"{VOID}|.*\b(?:postponed|scheduled|upcoming|not played)\b.*|p ?- ?p|pp|vs?\.?|-:-"
_PAIR = r"(\d+(?:\.\d+)?) ?[-\u2013\u2014:] ?(\d+(?:\.\d+)?)"
_WORD = re.compile(r"(w|won|win|l|lost|loss|d|t|draw|drew)\b,? ?(.*)")
_SHOOT_OUT = r"(?:pens?|penalties|pso|so|p)\b\.?"
_SETTLED = re.compile(rf"[(\[]?(?:{_PAIR} ?(?:on )?{_SHOOT_OUT}|\b{_SHOOT_OUT}:? ?{_PAIR})[)\]]?")
_FLANKED = re.compile(r"\((\d+)\) ?(\d+ ?\D ?\d+) ?\((\d+)\)")
_BESIDE = re.compile(rf"\b(?:ht|agg)\b[.:]? ?{_PAIR}|\b(?:a\.?e\.?t|et|\d?ot|so|ft)\b\.?")
_BRACKETS = re.compile(r"\([^)]*\)|\[[^]]*\]")
_UNKNOWN = math.nan, math.nan, math.nan


def read(cell: str) -> tuple[float, float, float]:
    """Return a score's lead, margin and total, or NaNs for a cell with anything else in it.

    The lead is 1, 0 or -1 as the first number's side won, drew or lost. The total is known only for
    a single score line.
    """
    cell, said, settled = cell.lower(), None, []
    if word := _WORD.fullmatch(cell):
        said, cell = {"w": 1, "l": -1}.get(cell[0], 0), word[2]
    if found := _FLANKED.fullmatch(cell):
        cell, settled = found[2], [found[1], found[3]]
    elif found := _SETTLED.search(cell):
        cell, settled = cell.replace(found[0], " "), [n for n in found.groups() if n]
    bare = _BESIDE.sub("", _BRACKETS.sub(" ", cell))
    pairs = [(float(first), float(second)) for first, second in re.findall(_PAIR, bare)]
    gaps, total = [a - b for a, b in pairs], sum(pairs[0]) if len(pairs) == 1 else math.nan
    if not gaps or re.sub(_PAIR, "", bare).strip(" ,;/"):
        return _UNKNOWN
    lead = _sign(sum(map(_sign, gaps)))
    if not lead and len(gaps) > 1 and (last := re.search(rf"[(\[]{_PAIR}[)\]] *$", cell)):
        settled = list(last.groups())  # a tie-break in place of the last set
    lead = lead or (_sign(float(settled[0]) - float(settled[1])) if settled else 0)
    if said is None:
        return lead, sum(gaps), total
    return (said, said * abs(sum(gaps)), total) if said or not lead else _UNKNOWN


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)
