"""What a job needs to summarise, draw and check its own results."""

from ..views.blocks import (
    Answer,
    Block,
    Chart,
    Estimate,
    Html,
    Note,
    Pictures,
    Share,
    Table,
    Verbatim,
    counted,
)
from ..views.commands import Call, Choice, Command, Flag
from ..views.statistics import estimate
from ..views.view import Check, Row, View

__all__ = [
    "Answer",
    "Block",
    "Call",
    "Chart",
    "Check",
    "Choice",
    "Command",
    "Estimate",
    "Flag",
    "Html",
    "Note",
    "Pictures",
    "Row",
    "Share",
    "Table",
    "Verbatim",
    "View",
    "counted",
    "estimate",
]
