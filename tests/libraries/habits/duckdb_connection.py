import duckdb


def f(k: int):
    duckdb.sql(f"create table t as from range({k + 2})")
    return duckdb.sql("select sum(range) from t").fetchall()
