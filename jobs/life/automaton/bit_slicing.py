"""Bit-sliced arithmetic: one operation on a vector acts on hundreds of cells at once.

A number is a list of `Bits`, lowest first. Operating on `Bits` writes LLVM instructions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir

from triptych.sdk import Array

from .rules import NEIGHBOURHOODS, Rule

TOTALS = 28
"""A cell and its neighbours add up to 0..27."""
Truth = tuple[bool | None, ...]
"""The next state by 2 * total + cell, or None where that cannot occur."""


@dataclass(frozen=True)
class Bits:
    """An LLVM vector with one bit for each cell. Its operators write instructions."""

    builder: Any
    value: Any

    def __and__(self, other: "Bits") -> "Bits":
        return Bits(self.builder, self.builder.and_(self.value, other.value))

    def __or__(self, other: "Bits") -> "Bits":
        return Bits(self.builder, self.builder.or_(self.value, other.value))

    def __xor__(self, other: "Bits") -> "Bits":
        return Bits(self.builder, self.builder.xor(self.value, other.value))

    def filled(self, word: int) -> "Bits":
        """Return a constant vector of the same type, with `word` in every lane."""
        return Bits(self.builder, ir.Constant(self.value.type, [word] * self.value.type.count))

    def call(self, name: str, *others: Any) -> "Bits":
        """Write a call of an LLVM intrinsic on this vector and `others`; return its result."""
        values = [self.value, *(o.value if isinstance(o, Bits) else o for o in others)]
        signature = ir.FunctionType(self.value.type, [value.type for value in values])
        module = self.builder.module
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return Bits(self.builder, self.builder.call(function, values))


def full_adder(a: Bits, b: Bits, c: Bits) -> tuple[Bits, Bits]:
    """Add three bits for each cell, and return the sum's low bit and the carry."""
    if a.value.type.count == 16:  # AVX-512 does any function of three inputs in one instruction
        parity, majority = (ir.Constant(ir.IntType(32), table) for table in (0x96, 0xE8))
        ternary = "llvm.x86.avx512.pternlog.d.512"
        return a.call(ternary, b, c, parity), a.call(ternary, b, c, majority)
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


def add(numbers: Sequence[Sequence[Bits]], largest: int) -> list[Bits]:
    """Return the sum of bit-sliced numbers, whose total must be at most `largest`."""
    total, carries = [], list[Bits]()
    for place in range(largest.bit_length()):
        column, carries = [n[place] for n in numbers if place < len(n)] + carries, []
        while len(column) > 1:
            a, b, *rest = column
            digit, carry = full_adder(a, b, rest.pop(0)) if rest else (a ^ b, a & b)
            column = [*rest, digit]
            carries.append(carry)
        total += column
    return total


def one_rule(rule: Rule, cell: Bits, total: Sequence[Bits]) -> Bits:
    """Write the logic for one fixed rule, and return the cells' next state.

    To make the fewest choices, it splits on the highest bit that matters.
    """
    most = len(NEIGHBOURHOODS[rule.neighbourhood])
    inputs, built = [cell, *total], dict[Truth, Bits]()

    def decide(truth: Truth) -> Bits:
        if len(answers := set(truth) - {None}) < 2:
            return cell.filled(-1 if True in answers else 0)
        if truth not in built:
            off, on = truth[: len(truth) // 2], truth[len(truth) // 2 :]
            if all(a is None or b is None or a == b for a, b in zip(off, on, strict=True)):
                return decide(tuple(b if a is None else a for a, b in zip(off, on, strict=True)))
            low, bit = decide(off), inputs[len(off).bit_length() - 1]
            built[truth] = low ^ (bit & (low ^ decide(on)))
        return built[truth]

    cases = [(count - alive, alive) for count in range(1 << len(total)) for alive in (0, 1)]
    masks = (rule.birth, rule.survival)
    return decide(tuple(bool(masks[a] >> n & 1) if 0 <= n <= most else None for n, a in cases))


def any_rule(coefficient: Callable[[int], Bits], terms: int, inputs: Sequence[Bits]) -> Bits:
    """Write the logic for a rule that is given at run time, and return the cells' next state.

    It is a polynomial in XOR and AND of the cell and its total, whose coefficients are the rule.
    """

    def horner(first: int, bit: int) -> Bits:
        if bit < 0:
            return coefficient(first)
        low = horner(first, bit - 1)
        if first + (1 << bit) >= terms:
            return low
        return low ^ (inputs[bit] & horner(first + (1 << bit), bit - 1))

    return horner(0, len(inputs) - 1)


def coefficients(rules: Sequence[Rule]) -> Array:
    """Return each rule's coefficients for `any_rule`, as a row of all-ones or all-zero words."""
    masks = np.array([(rule.birth, rule.survival << 1) for rule in rules])
    table = (masks[:, None, :] >> np.arange(32)[:, None] & 1).reshape(len(rules), 64)
    for bit in range(6):  # Moebius transform
        halves = table.reshape(len(rules), -1, 2, 1 << bit)
        halves[:, :, 1] ^= halves[:, :, 0]
    return np.ascontiguousarray(-table[:, : 2 * TOTALS]).astype(np.uint32)
