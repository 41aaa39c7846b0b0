"""A trace is the list of facts behind a result. Many results share most of theirs, so a trace is
kept as a chain of links, each of which adds some facts to an earlier trace."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from .kinds import Fact


class Link(NamedTuple):
    earlier: str
    """The name of the trace that it adds to; empty for none."""
    facts: tuple[Fact, ...]

    @classmethod
    def of(cls, earlier: str, facts: Iterable[Fact]) -> "Link":
        return cls(earlier, tuple(in_order(facts)))

    def name(self) -> str:
        """Of the whole trace that ends here."""
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:40]


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    return sorted(set(facts), key=lambda fact: (fact.kind, *map(str, vars(fact).values())))
