"""Traces, the lists of facts behind results.

Many results share most of their facts, so a trace is kept as a chain of links, each of which adds
some facts to an earlier trace.
"""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from .kinds import Fact


class Link(NamedTuple):
    """One link in a trace: some facts, and the name of the earlier trace that they add to."""

    earlier: str
    """The name of the trace that it adds to; empty for none."""
    facts: tuple[Fact, ...]

    @classmethod
    def of(cls, earlier: str, facts: Iterable[Fact]) -> "Link":
        """Return a link with its facts sorted, so that the same facts give the same name."""
        return cls(earlier, tuple(in_order(facts)))

    def name(self) -> str:
        """Return the hash that names the whole trace which ends at this link."""
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:40]


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """Return facts without repeats, sorted by kind and then by their fields."""
    return sorted(set(facts), key=lambda fact: (fact.kind, *map(str, vars(fact).values())))
