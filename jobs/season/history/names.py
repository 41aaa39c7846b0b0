"""Finds cells that pass for a name and are none, in histories and in rosters."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from triptych.sdk import Array, excerpt
from triptych.sdk.sheets import Column, Sheet

NOBODY = r"|[-–—?.*]+|#N/A|N/A|\\N|<NA>|\(blank\)|#DIV/0!|#REF!|#VALUE!|#NAME\?|#NUM!"  # noqa: RUF001
MAYBE_NOBODY = "NA|null|none|nan|nil|unknown|TBD|TBA|bye"
"""Someone may be called so."""
PLACEHOLDER = f"{NOBODY}|{MAYBE_NOBODY}"
_TOTAL = r"(?:grand |sub-? ?)?totals?(?: general)?:?"
_CLOSING = rf"{_TOTAL}|(?:sum|average|mean):?|total:? *\d+.*"


def each_once(sheet: Sheet) -> tuple[Sheet, list[str]]:
    """Return a list of players without its rows of totals, and the names under `name`.

    Raise `InputError` if a name is missing or comes twice.
    """
    sheet = without_totals(sheet, ["name"])
    refuse_rounded(sheet, "name")
    names, seen = list(sheet.filled("name", NOBODY)), dict[str, int]()
    for row, name in enumerate(names):
        if (first := seen.setdefault(name, row)) != row:
            problem = f"{excerpt(name)} is also on {sheet.place(first)}. Rename or delete one"
            raise sheet.error(row, problem)
    return sheet, names


def without_totals(sheet: Sheet, columns: list[str]) -> Sheet:
    """Return the sheet without its rows of totals, and with a remark on each.

    A total stands first or last. One that comes again in between is somebody's name.
    """
    is_kept, remarks = np.ones(len(sheet), bool), list(sheet.remarks)
    for name in columns:
        is_total, counts = sheet[name].matches(_CLOSING), np.bincount(sheet[name].codes)
        is_total = is_total & (counts[sheet[name].codes] == 1)
        is_edge = np.logical_and.accumulate(is_total[::-1])[::-1]
        is_edge[0] = is_total[0] and sheet[name].matches(_TOTAL)[0]
        for row in np.flatnonzero(is_edge & is_kept) if not is_edge.all() else ():
            remarks.append(
                sheet.remark(row, f"left out {excerpt(sheet[name][row])}, a row of totals")
            )
            is_kept[row] = False
    return sheet if is_kept.all() else replace(sheet.take(np.flatnonzero(is_kept)), remarks=remarks)


def without_subtotals(sheet: Sheet, who: str, match: str) -> Sheet:
    """Return the sheet without its rows of totals, if one closes every match."""
    is_total = sheet[who].matches(_CLOSING)
    is_closing = np.diff(sheet[match].codes, append=-1) != 0
    if is_total.all() or not np.array_equal(is_total, is_closing):
        return sheet
    row = int(is_total.argmax())
    remark = sheet.remark(
        row, f"left out {excerpt(sheet[who][row])}, a row of totals, in each match"
    )
    return replace(sheet.take(np.flatnonzero(~is_total)), remarks=[*sheet.remarks, remark])


def refuse_rounded(sheet: Sheet, column: str) -> None:
    """Raise `InputError` if a spreadsheet has rounded an id in the column, as to 1.2E+15."""
    sheet.refuse(
        sheet[column].matches(r"\d[.,]\d{1,5}E\+(?:1[1-9]|[2-9]\d)"),
        column,
        "A spreadsheet has rounded this id, so different ones look alike. "
        "Export it again, with the column as text",
    )


def folded(cells: Column) -> Column:
    """Merge the spellings that differ only in case, width, spacing, or a final point or .0."""
    lowered = cells.respelt(pc.utf8_lower(pc.utf8_normalize(cells.values, "NFKC")))
    return lowered.replaced(r"^(\d+)[.,]0+$|\s|\.$", r"\1")


def spellings(cells: Column, merged: Column) -> str:
    """Return, in words, the spellings that are one in `merged`, or "" if there are none."""
    if len(merged.values) == len(cells.values):
        return ""
    group = np.empty(len(cells.values), np.int64)
    group[cells.codes] = merged.codes
    shared = np.flatnonzero(np.bincount(group) > 1)
    sets = [cells.values.filter(group == each).to_pylist() for each in shared[:5]]
    more = f"; and {len(shared) - 5:,} more" if len(shared) > 5 else ""
    return "; ".join(" and ".join(map(excerpt, each[:4])) for each in sets) + more


def doubts(sheet: Sheet, players: Column, rows: Array) -> list[str]:
    """Return notes on players who may be nobody, or may be one another.

    `rows` says where each is in the sheet.
    """
    notes = []
    if (is_doubtful := players.matches(f"{MAYBE_NOBODY}|{_CLOSING}")).any():
        at = np.flatnonzero(is_doubtful)
        names = ", ".join(map(excerpt, players.take(at).values[:5].to_pylist()))
        problem = f"{names} counts as a player. If that stands for nobody, delete those rows"
        notes.append(sheet.remark(rows[at[0]], problem))
    if alike := spellings(players, folded(players)):
        notes.append(
            f"{sheet.file}: these count as different players: {alike}. "
            "If they are one, spell them alike."
        )
    return notes


def namesakes(sheet: Sheet, players: Column, ids: Column, key: str) -> list[str]:
    """Return a note if the file has a name with several ids, or an id with several names.

    Players go by name, so a file's own ids can show that to be wrong.
    """
    known = np.flatnonzero(~ids.matches(PLACEHOLDER))
    pairs = np.unique(players.codes[known].astype(np.int64) << 32 | ids.codes[known])
    for cells, codes, has in ((players, pairs >> 32, "ids"), (ids, pairs & 0xFFFFFFFF, "names")):
        for code in np.flatnonzero(np.bincount(codes) > 1):
            return [
                f"{sheet.file}: {excerpt(cells.values[code].as_py())} has several {has}, and "
                f"players are told apart by name. To go by id, add {key}."
            ]
    return []
