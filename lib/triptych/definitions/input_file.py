"""`InputFile`: the type of a key that names a file, which is sent along with the tasks."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..base.fingerprint import Named
from ..base.text import decode

if TYPE_CHECKING:
    from ..runs.input_tables import Source


@dataclass(frozen=True)
class InputFile(Named):
    """A file named in a config. It carries its content, since workers share no disk."""

    name: str
    sha256: str
    data: bytes = field(repr=False, compare=False)
    source: "Source | None" = field(default=None, repr=False, compare=False)
    """Where it is from, if it is a table of a run."""
    encoding: str | None = field(default=None, repr=False, compare=False)
    """The text's encoding, set for a task in another Python, which cannot detect it."""

    def text(self) -> str:
        """Return the content as text, detecting its encoding unless `encoding` is set."""
        return decode(self.data, self.encoding, self.name)

    def table(self) -> Any:
        """Read the content, which is Parquet or CSV, and return it as an Arrow table."""
        import pyarrow as pa
        from pyarrow import csv, parquet

        if self.data.startswith(b"PAR1"):
            # Starting threads takes longer than reading a point's few rows.
            return parquet.ParquetFile(pa.BufferReader(self.data)).read(
                use_threads=len(self.data) > 1e6
            )
        text = self.text()
        heading = text.partition("\n")[0]
        dialect = csv.ParseOptions(delimiter=max(",;\t", key=heading.count))
        return csv.read_csv(pa.BufferReader(text.encode()), parse_options=dialect)

    def hashed_as(self) -> list[str]:
        """Return the name and the SHA-256, which stand for the file in a fingerprint."""
        return [self.name, self.sha256]
