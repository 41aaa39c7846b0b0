"""Looks for known secrets in the files of a run: in its tables, and inside archives too."""

import contextlib
import io
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .vault import Vault

SEARCHED_UP_TO = 2 * 10**8
"""Bytes. A task may save its config, with a secret in it, as a file or inside a model."""


def holds_a_secret(data: bytes, vault: Vault) -> bool:
    """Return whether a file holds a distinctive secret, even compressed in a zip or as Parquet."""
    if not vault.distinctive:
        return False
    if data.startswith(b"PAR1"):
        with contextlib.suppress(pa.ArrowException, OSError):
            if columns_with_secrets(pa.BufferReader(data), vault):
                return True
    if data.startswith(b"PK\x03\x04"):
        with (
            contextlib.suppress(zipfile.BadZipFile, RuntimeError),
            zipfile.ZipFile(io.BytesIO(data)) as archive,
        ):
            small = (each for each in archive.infolist() if each.file_size <= SEARCHED_UP_TO)
            if any(vault.is_in(archive.read(each)) for each in small):
                return True
    return vault.is_in(data)


def columns_with_secrets(file: Path | pa.BufferReader, vault: Vault) -> list[str]:
    """Return the names of a Parquet file's columns that hold a distinctive secret."""
    found: dict[str, None] = {}
    with pq.ParquetFile(file) as parquet:
        fields = parquet.schema_arrow
        texts = [f.name for f in fields if "string" in str(f.type) or "binary" in str(f.type)]
        for batch in parquet.iter_batches(columns=texts) if texts else ():
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                values = column.dictionary if pa.types.is_dictionary(column.type) else column
                if any(vault.is_in(bytes(buffer)) for buffer in values.buffers() if buffer):
                    found[name] = None
    return list(found)
