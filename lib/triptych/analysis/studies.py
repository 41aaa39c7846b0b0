"""A study's summary, and its page: a drawing of the steps, and what each found."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..base.errors import InputError
from ..runs.file_names import REPORT
from ..runs.results import Results
from ..runs.study_folder import StepState
from ..views.blocks import Answer, Block, Html, Note, Table, counted
from ..views.pages import render

_WIDTH, _HEIGHT, _GAP = 170, 46, 50


def steps_table(study: Results, work: dict[str, str] | None = None) -> Iterator[Block]:
    """Yield whether a study is complete, a table of its steps, and their errors.

    `work` says for each step what this command did.
    """
    steps = study.manifest["steps"]
    unfinished = [step["step"] for step in steps if step["state"] != StepState.COMPLETE]
    ending = (
        f", of which {', '.join(unfinished)} did not finish" if unfinished else ", all complete"
    )
    yield Answer(f"The study {study.name} has {counted(len(steps), 'step')}{ending}.")
    rows = [
        {key: step[key] for key in ("step", "run", "state", "points")}
        | {"needs": ", ".join(step["needs"])}
        | ({"this time": work[step["step"]]} if work else {})
        for step in steps
    ]
    yield Table("", rows)
    yield from (Note(f"{step['step']}: {step['error']}") for step in steps if step["error"])


def drawing(study: Results) -> Block:
    """Return a drawing of a study's steps, with an arrow for each need.

    Each step stands one column to the right of the last that it needs.
    """
    boxes: dict[str, dict[str, Any]] = {}
    for step in study.manifest["steps"]:
        x = max((boxes[other]["x"] + _WIDTH + _GAP for other in step["needs"]), default=1)
        y = 1 + sum(box["x"] == x for box in boxes.values()) * (_HEIGHT + _GAP // 2)
        boxes[step["step"]] = step | {"x": x, "y": y, "link": link_to(step)}
    arrows = [
        (
            boxes[other]["x"] + _WIDTH,
            boxes[other]["y"] + _HEIGHT // 2,
            box["x"],
            box["y"] + _HEIGHT // 2,
        )
        for box in boxes.values()
        for other in box["needs"]
    ]
    size = [
        max(box[axis] for box in boxes.values()) + side + 2
        for axis, side in (("x", _WIDTH), ("y", _HEIGHT))
    ]
    values = {"boxes": boxes.values(), "arrows": arrows, "size": size, "box": (_WIDTH, _HEIGHT)}
    return Html("", render(Path(__file__).with_name("steps.html"), **values))


def of_step(name: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield some blocks, with the step's name before each answer."""
    return (Answer(f"{name}: {each.text}") if isinstance(each, Answer) else each for each in blocks)


def link_to(step: dict[str, Any]) -> str | None:
    """Return the link from a study's page to a step's report, or None if it has no run."""
    return f"../{quote(step['run'])}/{REPORT}" if step["version"] else None


def runs_of(study: Results) -> Iterator[tuple[str, Results]]:
    """Yield the name and results of each step that ran and is still beside the study."""
    for step in study.manifest["steps"]:
        try:
            yield step["step"], study.step(step["step"])
        except InputError:
            continue
