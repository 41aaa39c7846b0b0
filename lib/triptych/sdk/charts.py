"""Plotly figures as plain data."""

from ..views.charts import COLOURS, bar_chart, bars, chart, colours, line, lines, text

__all__ = ["COLOURS", "bar_chart", "bars", "chart", "colours", "line", "lines", "text"]
