"""Opens DuckDB connections with Triptych's settings."""

import contextlib
from typing import Any

import duckdb

from ..base.machine import total_memory

_UNITS = {"bytes": 0, "KiB": 10, "MiB": 20, "GiB": 30, "TiB": 40, "PiB": 50}


def connect(may_read_files: bool = True, **settings: Any) -> duckdb.DuckDBPyConnection:
    """Return a DuckDB connection that downloads nothing, and uses at most half of the memory."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_access": may_read_files,
            "max_expression_depth": 100_000,
            **settings,
        }
    )
    with contextlib.suppress(duckdb.InvalidInputException):  # in a notebook that could draw none
        connection.execute("set enable_progress_bar = false")
    (own,) = connection.sql("select current_setting('memory_limit')").fetchall()[0]
    number, unit = own.split()
    if (ours := total_memory() // 2) < float(number) * 2 ** _UNITS[unit]:
        connection.execute(f"set memory_limit = '{ours}B'")
    return connection
