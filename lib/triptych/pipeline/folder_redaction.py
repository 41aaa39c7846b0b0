"""Takes the known secrets out of a drafted run's tables, and drops the files that hold any."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..base.location import Location
from ..runs.deleting import remove_empty_folders
from ..runs.file_names import ARTIFACT_FILES, ARTIFACTS, METADATA_TABLES
from ..runs.manifest import Manifest, parameters_of, table_files
from ..runs.originals import keep_original
from ..runs.parquet import rewrite_table
from ..secrecy.files import SEARCHED_UP_TO, columns_with_secrets, holds_a_secret
from ..secrecy.markers import mapped
from ..secrecy.vault import Vault
from .run_tables import checksums_of, key_column


class FolderRedaction:
    """The edits that make one draft fit to share. Making it finds them, and changes nothing."""

    def __init__(self, draft: Path, vault: Vault, real: Manifest, shown: Manifest) -> None:
        """Take the draft's `real` manifest, and the `shown` one that is to follow the edits."""
        self._draft, self._vault, self._real, self._shown = draft, vault, real, shown
        shown["tables"], shown["artifacts"] = dict(real["tables"]), dict(real["artifacts"])
        self.columns: dict[str, list[str]] = {}
        """The columns that hold a secret, by table."""
        self.files: list[str] = []
        """The artifacts that hold one."""
        if not vault.distinctive:
            return
        for table in (name for name in real["tables"] if name not in METADATA_TABLES):
            found = (columns_with_secrets(file, vault) for file in (draft / table).iterdir())
            if names := list(dict.fromkeys(name for own in found for name in own)):
                self.columns[table] = names
        for path in real["artifacts"]:
            is_small = (draft / path).stat().st_size <= SEARCHED_UP_TO
            if vault.is_in(path.encode()) or (
                is_small and holds_a_secret((draft / path).read_bytes(), vault)
            ):
                self.files.append(path)

    def keep_original(self, out: Location, salt: str) -> str | None:
        """Copy the draft into the store if another run could need what is about to be withheld.

        Return the copy's name, or None if there is no need for one.
        """
        real, config = self._real, self._shown["config"]
        files_are_needed = bool(self.files and real["study"])
        if not (self.columns or files_are_needed or real["config"]["points"] != config["points"]):
            return None
        paths = [*table_files(real), *(real["artifacts"] if files_are_needed else ())]
        draft = Location.parse(str(self._draft))
        return keep_original(draft, real, paths, self._vault.withheld_values, out, salt)

    def redact_results(self) -> None:
        """Put markers in the tables and the keys' columns, and delete the files with secrets."""
        for path in self.files:
            (self._draft / path).unlink()
            del self._shown["artifacts"][path]
        if self.files:
            remove_empty_folders(self._draft / ARTIFACTS)
            self._rewrite(ARTIFACT_FILES, self._without_the_files)
        for table, names in self.columns.items():
            self._rewrite(table, partial(_changed, names, self._vault.scrub_distinctive))
        if self._real["config"] != self._shown["config"]:
            self._rewrite("points", self._with_keys_withheld)

    def redact_logs(self) -> None:
        """Learn the secrets that logs and tracebacks show, and put markers in their place."""
        scrub = self._vault.scrub_log
        for table, names in {"tasks": ["log"], "points": ["error", "traceback"]}.items():
            files = sorted((self._draft / table).iterdir())
            batches = (
                b for file in files for b in pq.ParquetFile(file).iter_batches(columns=names)
            )
            texts = (text for b in batches for own in b.columns for text in _texts_in(own))
            if sum(scrub(text) != text for text in texts):  # all are read, to learn from each
                self._rewrite(table, partial(_changed, names, scrub))

    def _rewrite(self, table: str, change: Callable[[pa.Table], pa.Table]) -> None:
        rows = rewrite_table(folder := self._draft / table, change)
        files = checksums_of(Location.parse(str(folder)))
        self._shown["tables"][table] = {"rows": rows, "files": files}

    def _without_the_files(self, rows: pa.Table) -> pa.Table:
        kept = [path in self._shown["artifacts"] for path in rows["path"].to_pylist()]
        return rows.filter(pa.array(kept, pa.bool_()))

    def _with_keys_withheld(self, rows: pa.Table) -> pa.Table:
        real, shown = parameters_of(self._real), parameters_of(self._shown)
        pairs = zip(real, shown, strict=True)
        for key in {name for a, b in pairs for name in a if repr(a[name]) != repr(b[name])}:
            name = key if key in rows.column_names else key.replace(".", "_")
            values = key_column([shown[n].get(key) for n in rows["point"].to_pylist()], {str})
            rows = rows.set_column(rows.column_names.index(name), name, values)
        return rows


def _texts_in(column: pa.Array) -> list[str]:
    return [] if column.null_count == len(column) else list(filter(None, column.to_pylist()))


def _changed(names: list[str], change: Callable[[str], str], rows: pa.Table) -> pa.Table:
    """Return some rows with `change` applied to every text in the named columns, at any depth."""
    for name in names:
        values = pa.array(mapped(rows[name].to_pylist(), change), rows[name].type)
        rows = rows.set_column(rows.column_names.index(name), rows.field(name), values)
    return rows
