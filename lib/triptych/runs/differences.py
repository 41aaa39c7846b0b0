"""Finds how two runs differ: in their tables, and in what they were computed from."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..base.text import as_text
from .file_names import METADATA_TABLES
from .manifest import Manifest, parameters_of
from .results import Results

_SHOWN_VALUES = 8


def differing_tables(first: Results, second: Results, may_add: bool = False) -> list[str]:
    """Return the names of the tables that differ, other than `points` and `tasks`.

    With `may_add`, tables and columns that only the second run has do not count.
    """
    tables = dict.fromkeys([*first, *(() if may_add else second)])
    own = (name for name in tables if name not in METADATA_TABLES)
    return [name for name in own if not _same(first, second, name, may_add)]


def changes(before: Manifest, after: Manifest) -> list[str]:
    """Return a phrase for each change in code, libraries, data and inputs between two runs.

    Something that only one of them read is not listed.
    """
    found = []
    old, new = _made_from(before), _made_from(after)
    for (kind, name), (shown, digest) in new.items():
        if (was := old.get((kind, name), (shown, digest))[1]) != digest:
            versions = f" from {was} to {digest}" if kind == "library" else ""
            found.append(f"{shown} changed{versions}")
    for job in before["jobs"].keys() & after["jobs"].keys():
        one, other = before["jobs"][job], after["jobs"][job]
        is_listed = "dependencies" in before and "dependencies" in after
        if one["module"] != other["module"]:
            found.append(f"the code of {job} changed from {one['module']} to {other['module']}")
        elif one.get("typed") != other.get("typed") or (
            not is_listed and one["source"] != other["source"]
        ):
            found.append(f"the code of {job} changed")
    return list(dict.fromkeys(found))


def values_by_key(
    manifest: Manifest, spell: Callable[[Any], str] = as_text
) -> dict[str, list[str]]:
    """Return the distinct values that each key takes in a run, as text."""
    config, found = manifest["config"], dict[str, dict[str, None]]()
    for point in [*config["common"].values(), *config["points"]]:
        for key, value in point.items():
            found.setdefault(key, {})[spell(value)] = None
    return {key: list(values) for key, values in found.items()}


def in_brief(values: list[str]) -> str:
    """Join values with commas. Of more than eight, only the first three and the last are shown."""
    return ",".join(values if len(values) <= _SHOWN_VALUES else [*values[:3], "…", values[-1]])


def parameter_changes(before: Manifest, after: Manifest) -> Iterator[str]:
    """Yield a phrase for each key whose values changed, or one if only their pairing did."""
    old, new = values_by_key(before), values_by_key(after)
    for key in (key for key in new if old.get(key, new[key]) != new[key]):
        yield f"{key} changed from {in_brief(old[key])} to {in_brief(new[key])}"
    if old == new and parameters_of(before) != parameters_of(after):
        yield "the points changed"


def summed_up(items: Iterable[str], most: int = 5) -> str:
    """Join the first `most` items with semicolons, and say how many more there are."""
    listed = list(items)
    return "; ".join(listed[:most]) + (
        f"; and {len(listed) - most:,} more" if len(listed) > most else ""
    )


def versions_used(manifest: Manifest) -> dict[str, str]:
    """Return the main versions behind a run. The driver's count only if tasks ran in its Python."""
    versions = dict(manifest["versions"])
    pythons = manifest.get("pythons", {"": dict[str, Any]()})
    if "" not in pythons:
        versions = {"triptych": versions["triptych"]}
    for tag in filter(None, pythons):
        versions[f"python in {tag}" if len(pythons) > 1 else "python"] = pythons[tag]["version"]
    return versions


def place_of(fact: dict[str, Any], manifest: Manifest) -> str:
    """Return the words that tell one Python's library from another's, in a run that had several."""
    is_one_of_several = len(manifest.get("pythons", ())) > 1 and fact["kind"] == "library"
    return f" in {fact['python']}" if is_one_of_several and "python" in fact else ""


def _made_from(manifest: Manifest) -> dict[tuple[str, str], tuple[str, Any]]:
    """Return how to show each thing behind a run, and its hash or version, by kind and name."""
    found = {("library", name): (name, v) for name, v in versions_used(manifest).items()}
    for each in manifest.get("dependencies", ()):
        is_whole_version = each["name"] in ("python", "triptych") and each["kind"] == "library"
        # A variable's hash is salted for each `out`, and the other kinds say only what was seen.
        if each["kind"] not in ("library", "module", "file", "folder"):
            continue
        name = each["name"] if each["kind"] in ("library", "module") else each["shown"]
        if not is_whole_version:
            where = place_of(each, manifest)
            found[each["kind"], name + where] = each["shown"] + where, each["digest"]
    return found | {("input", name): (name, digest) for name, digest in manifest["inputs"].items()}


def _same(first: Results, second: Results, table: str, may_add: bool) -> bool:
    if table not in first or table not in second:
        return False
    one, other = first.manifest["tables"][table], second.manifest["tables"][table]
    columns = first.column_names(table)
    theirs = [name for name in second.column_names(table) if name in columns or not may_add]
    if one["rows"] != other["rows"] or columns != theirs:
        return False
    # Equal rows can be cut into other row groups, so checksums decide only when they agree.
    if one["files"] == other["files"]:
        return True
    return bool(_digest(first, table, columns) == _digest(second, table, columns))


def _digest(run: Results, table: str, columns: list[str]) -> Any:
    from .duckdb_connection import connect

    with connect() as connection:
        is_whole = columns == run.column_names(table)
        connection.register("own", run[table].scanner(None if is_whole else columns).to_reader())
        rows = "select row_number() over () as place_in_table, * from own"
        return connection.sql(
            f"select sum(hash(numbered_row)) from ({rows}) numbered_row"
        ).fetchall()
