import sqlalchemy

ENGINE = sqlalchemy.create_engine("sqlite://")
CONNECTION = ENGINE.connect()
CONNECTION.exec_driver_sql("create table t (k)")


def f(k: int):
    CONNECTION.exec_driver_sql(f"insert into t values ({k})")
    return CONNECTION.exec_driver_sql("select * from t").all()
