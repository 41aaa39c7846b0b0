import contextlib
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from triptych.base.location import Location
from triptych.rows.inferred import as_rows
from triptych.rows.output import Output, pieces_of
from triptych.rows.schemas import Inferred
from triptych.rows.spool import Spool
from triptych.runs.frames import to_pandas
from triptych.runs.parquet import POINT, write_table


def through_parquet(*returned):
    """As several points' values are put into one table, and read back. A clash is a TypeError."""
    with contextlib.closing(Spool(Location.parse("."))) as spool, TemporaryDirectory() as folder:
        inferred, outputs = Inferred("results"), []
        for point, value in enumerate(returned):
            output = Output(spool, {"results": None})
            output.add("results", as_rows(value))
            output.flush()
            if clash := inferred.take(output, point):
                raise TypeError(clash)
            outputs.append((point, output))
        schema, table = inferred.schema(), Path(folder, "results")
        write_table(table, schema.insert(0, POINT), pieces_of("results", schema, outputs))
        return to_pandas(pq.read_table(table).drop_columns("point"))
