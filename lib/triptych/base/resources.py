"""What a task asks for, and whether a machine's offer covers it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from .errors import InputError, amount_of_memory

CPU, GPU, MEMORY = "CPU", "GPU", "memory"
Amounts = Mapping[str, float]
"""Amounts of resources by Ray's names: CPU, GPU, memory, and the user's own."""
_KEYS = {CPU: "cpus", GPU: "gpus"}


@dataclass(frozen=True)
class Resources:
    """The resources of one task. None stands for one that the user did not set."""

    cpus: float | None = None
    gpus: float | None = None
    memory: int = 0
    named: tuple[tuple[str, float], ...] = ()

    @cached_property
    def amounts(self) -> Amounts:
        """Return the amounts that are not zero, by Ray's names. The default is one CPU."""
        every = {CPU: self.cpus or 1, GPU: self.gpus, MEMORY: self.memory, **dict(self.named)}
        return {name: amount for name, amount in every.items() if amount}

    @property
    def threads(self) -> int:
        """Return how many threads the task may use: its whole CPUs, and at least one."""
        return max(1, int(self.cpus or 1))

    def times_in(self, offer: Amounts) -> int:
        """Return how many such tasks can run at once on what is offered."""
        shares = (offer.get(name, 0) / amount for name, amount in self.amounts.items())
        return math.floor(min(shares) + 1e-9)

    def refusal(self, offers: list[Amounts], place: str, fix: str) -> InputError:
        """Return the error for a task that none of the offers covers.

        It names an amount that no offer has, or else all the amounts that none has together.
        """
        for name, amount in self.amounts.items():
            if (most := max((offer.get(name, 0) for offer in offers), default=0)) < amount:
                show = amount_of_memory if name == MEMORY else "{:g}".format
                key = f"resources.{_KEYS.get(name, name)}"
                return InputError(
                    f"{key} is {show(amount)}, and {place} offers {show(most)}. {fix}."
                )
        keys = " and ".join(f"resources.{_KEYS.get(name, name)}" for name in self.amounts)
        return InputError(f"no one node has {keys} together. {fix}.")


def total(parts: Iterable[tuple[Amounts, int]]) -> Amounts:
    """Return the sum of some amounts, each of which comes with how many there are of it."""
    whole: dict[str, float] = Counter()  # type: ignore[assignment]
    for amounts, count in parts:
        for name, amount in amounts.items():
            whole[name] += amount * count
    return whole


def covers(offer: Amounts, wanted: Amounts) -> bool:
    """Return whether an offer has at least each wanted amount, allowing for rounding."""
    return all(amount <= offer.get(name, 0) + 1e-9 for name, amount in wanted.items())
