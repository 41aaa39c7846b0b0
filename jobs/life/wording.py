"""What a report says of Life's columns."""

HEADINGS = {
    "rule_name": "rule's name",
    "ruled_out": "ruled out",
    "first_soup": "first seen in soup",
    "least_rule": "least rule",
    "greatest_rule": "greatest rule",
    "count": "times seen",
    "want": "sought",
    **{f"d{axis}": f"moves in {axis}" for axis in "xyz"},
}
COLUMNS = {
    "rule": "3D, the counts of neighbours on which a cell survives, /, those on which one is born",
    "rule_name": "the rule as you wrote it",
    "box": "the sides and the symmetry of the box in which it was found",
    "ruled_out": "the largest boxes that hold no such figure, or none with fewer cells",
    "undecided": "boxes in which the solver used up job.conflicts",
    "extinct": "soups that died out",
    "still": "soups that stopped changing",
    "periodic": "soups that came to repeat",
    "unsettled": "soups that had not repeated by the last step",
    "spaceship": "patterns that ended as one ship, still in flight",
    "outgrown": "soups that grew past the room of an open world",
    "behaviour": "the commonest fate of the rule's soups",
    "density": "the share of the cube alive at the last step",
    "activity": "the share of the cube that changes in the next step",
    "promise": "a guess at where a census pays: long work, then thin ash",
    "rank": "the rule's place by promise",
    "code": "the object's name, the same in every phase and orientation",
    "cells": "live cells in the phase that is stored",
    "period": "steps until its shape recurs",
    **{axis: f"cells moved along {axis[1]} in a period" for axis in ("dx", "dy", "dz")},
    "count": "how often the soups left it",
    "first_soup": "the first soup that left it, in the point shown",
    "gain": "live cells gained in a period",
    "leaves": "what it leaves in a period",
    "speed": "(x,y,z)c/t: so many cells along each axis every t steps, in lowest terms",
    "least_rule": "the counts that a rule must have for it",
    "greatest_rule": "the counts that a rule may have for it",
    "attempts": "how many were made",
    "strategy": "how the successful attempt started",
}
REASONS = {
    "grows": "with birth on 1, every figure grows for ever",
    "confined": "births need more neighbours than a cell beyond the figure has",
    "anchored": "survival is so wide that the figure's rear cannot die",
}


def explained(reason: str) -> str:
    """Return the clause that tells a reader why a rule can have no figure, given its reason."""
    return REASONS.get(reason) or f"a figure's outermost cells could not last ({reason})"
