"""Decides which checkpoint to go on from, for a plan's saved state and a task's folder alike."""

from collections.abc import Sequence
from typing import NamedTuple

from .checking import Checker
from .kinds import Fact


class Verdict(NamedTuple):
    """Whether a checkpoint can be used."""

    facts: list[Fact]
    """Its facts, with any edit that the user has vouched for taken into them."""
    problem: str
    """Why it cannot be used; empty if it can."""


def judge(
    facts: list[Fact], changes: Sequence[str], now: Checker, keeps_edits: bool, edit: str = ""
) -> Verdict:
    """Return the verdict on a checkpoint, given what has changed since it was saved.

    With `keeps_edits`, an edit of code is no problem. `edit` is one that its facts do not show.
    """
    if changes and keeps_edits and (kept := now.vouched_for(facts, edit)) is not None:
        return Verdict(kept, "")
    return Verdict(facts, ", ".join(changes[:3]))


def order_of_trying(count: int, has_a_current_one: bool, keeps_edits: bool) -> list[int]:
    """Return the order in which to try checkpoints: the current one, then those set aside.

    With `keeps_edits` the current one comes last. The user has vouched for the one that was set
    aside, and not for one begun since.
    """
    order = list(range(count))
    return order[1:] + order[:1] if has_a_current_one and keeps_edits else order
