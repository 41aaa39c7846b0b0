"""The rules under which a figure runs alike.

In its cycle a figure meets only some neighbour counts. Every rule that treats those the same way
gives the same phases, whatever it does with the rest.
"""

from typing import NamedTuple

from triptych.sdk import Array

from .rules import NEIGHBOURHOODS, Rule, rule_of


class RuleRange(NamedTuple):
    """The rules under which a figure runs alike, as two masks laid out like `Rule.lives`.

    `met` has the counts that the figure meets, and `needed` those of them that give a live cell.
    """

    met: int
    needed: int
    neighbourhood: str

    @classmethod
    def between(cls, least: Rule, greatest: Rule) -> "RuleRange":
        """Return the range of rules from `least` to `greatest`, both included."""
        barred = _all_counts(least.neighbourhood) & ~greatest.lives
        return cls(least.lives | barred, least.lives, least.neighbourhood)

    @property
    def least(self) -> Rule:
        """Return the rule that has only the counts that the figure needs."""
        return rule_of(self.needed, self.neighbourhood)

    @property
    def greatest(self) -> Rule:
        """Return the rule that has the needed counts, and all that the figure never meets."""
        free = _all_counts(self.neighbourhood) & ~self.met
        return rule_of(self.needed | free, self.neighbourhood)

    def admits(self, rule: Rule) -> bool:
        """Return whether a rule is in the range, with two states and the same neighbourhood."""
        is_alike = (rule.neighbourhood, rule.states) == (self.neighbourhood, 2)
        return is_alike and rule.lives & self.met == self.needed

    def holds(self, lives: Array) -> Array:
        """Return which of an array of `Rule.lives`, of this neighbourhood, are in the range."""
        held: Array = lives & self.met == self.needed
        return held


def _all_counts(neighbourhood: str) -> int:
    counts = (2 << len(NEIGHBOURHOODS[neighbourhood])) - 1
    return Rule(counts, counts).lives
