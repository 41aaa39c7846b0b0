"""Reads tables as people keep them: CSV, Parquet, workbooks, and archives of those."""
