"""Takes a quantity apart into a number and a unit. It needs no library."""

from functools import lru_cache
from typing import Any, NamedTuple


class Unit(NamedTuple):
    """A unit's name, and how to convert from it: times `scale` plus `offset` gives `base` units."""

    name: str
    base: str
    scale: float = 1.0
    offset: float = 0.0
    library: str = ""

    def factors_to(self, other: "Unit") -> tuple[float, float]:
        """Return the scale and the offset that turn a number of this unit into one of another."""
        return self.scale / other.scale, (self.offset - other.offset) / other.scale


class Measure(NamedTuple):
    """A number or an array, with its unit."""

    magnitude: Any
    unit: Unit


def measure_of(value: Any) -> Measure | None:
    """Return a quantity as a `Measure`, or None for any other value.

    Only pint's units can be converted. Another library's, such as astropy's, keep their names.
    """
    kind: type = type(value)
    if not (library := _library_of(kind)):
        return None
    if library == "pint":
        return Measure(value.magnitude, _of_pint(value))
    if (unit := getattr(value, "unit", getattr(value, "units", None))) is None:
        return None
    return Measure(__import__("numpy").asarray(value), Unit(str(unit), str(unit)))


@lru_cache(maxsize=256)
def _library_of(kind: type) -> str:
    """Return "pint" for its quantities, "numpy" for a subclass of array, and else nothing."""
    above = {(each.__module__.partition(".")[0], each.__name__) for each in kind.__mro__[1:]}
    if ("pint", "PlainQuantity") in above:
        return "pint"
    return "numpy" if ("numpy", "ndarray") in above else ""


def _of_pint(value: Any) -> Unit:
    name = format(value.units, "D")
    zero, one, two = (type(value)(n, value.units).to_base_units() for n in (0.0, 1.0, 2.0))
    scale = float(one.magnitude - zero.magnitude)
    if abs(two.magnitude - one.magnitude - scale) > 1e-9 * abs(scale):  # as with decibels
        return Unit(name, name, library="pint")
    return Unit(name, format(one.units, "D"), scale, float(zero.magnitude), "pint")
