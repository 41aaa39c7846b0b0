"""The keys that the life and invariants jobs share."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from triptych.sdk import MAX_TASKS, Array, InputError, InputFile, key

from .automaton.layout import MAX_SIZE
from .automaton.patterns import object_in, pattern_in, placed
from .automaton.rle3 import Pattern
from .automaton.rules import DEFAULT_RULE, Rule, require_two_states
from .automaton.soups import Setup, margin_for
from .rule_key import RULE_KEY, names_of

Symmetry = Literal["none", "mirror", "mirror2", "mirror3", "half_turn", "quarter_turn", "inversion"]
_PLACE = re.compile(r"-?[0-9]{1,4}(,-?[0-9]{1,4}){2}")
_CODE = re.compile(r"[xy][a-z][0-9]+_[a-z0-9]{12}")
_MAX_ROWS = 10**10
_SERIES_ROWS_A_TASK = 10**8
_UPDATES_A_TASK = 2e10


@dataclass
class LifeConfig:
    """The keys of `job=life`. A pattern file supplies the rule, size and boundary if unset."""

    rule: str | InputFile | list[str] | None = key(None, usual=DEFAULT_RULE, **RULE_KEY)
    size: int | None = key(None, "the cube's side", low=1, high=MAX_SIZE, usual="25")
    region: float = key(50.0, "the soup's side, per cent of the cube's", low=1, high=100)
    density: float = key(30.0, "live cells in the soup, per cent", low=0.001, high=100)
    symmetry: Symmetry = key("none", "the soup's symmetry")
    boundary: Literal["dead", "torus", "open"] | None = key(
        None, "what lies past the walls", usual="the pattern file's, or dead"
    )
    steps: int = key(200, "steps for each soup", low=0, high=10**7)
    soups: int = key(100, "soups for each rule", low=1, high=10**10)
    first_soup: int = key(0, "the number of the first soup", low=0, high=10**15)
    pattern: InputFile | None = key(
        None,
        "to run instead of soups: RLE3, RLE, .vox, .cells, slices, x,y,z, or an object's code",
        table="life_objects",
        found_in=("life_objects.code", "life_growth.code", "life_ships.code"),
    )
    object: str | None = key(None, "an object's code, if job.pattern names a run", added=True)
    position: str | None = key(
        None,
        "where the pattern's corner goes: x,y,z or centre",
        usual="the file's, or centre",
        is_one_value=lambda text: bool(_PLACE.fullmatch(text)),
    )
    census: bool = key(False, "find, count and name the objects that soups leave")
    series: bool = key(False, "store the population at every step")
    keep_final: bool = key(False, "store each soup's last world")
    batch: int | None = key(
        None, "soups in a task", low=1, high=10**7, usual="under a second's work", effort=True
    )

    def __post_init__(self) -> None:
        if self.object and not self.pattern:
            raise InputError("job.object needs the run that found it. Add job.pattern=RUN.")
        own = _read(self.pattern, self.object) if self.pattern else None
        code = self.pattern and _code(self.pattern, self.object)
        if own and own.rule is None and code and self.rule is None:
            raise InputError(f"several rules have {code}. Choose with job.rule.")
        if self.rule is None:
            self.rule = str(own.rule) if own and own.rule else DEFAULT_RULE
        self.size = self.size or (own and own.size) or 25
        if self.boundary is None:
            self.boundary = "open" if code else "torus" if own and own.is_torus else "dead"
        self.soups = 1 if own else self.soups
        if self.position not in (None, "centre", "center") and not _PLACE.fullmatch(
            self.position or ""
        ):
            raise InputError(f"job.position={self.position} is no place. Write 3,4,5 or centre.")
        if self.position and not own:
            raise InputError("job.position places a pattern. Add job.pattern=FILE, or drop it.")
        if self.setup(0).world_size > MAX_SIZE:
            raise InputError(
                f"with job.boundary=open, job.size is at most {MAX_SIZE // 2}. Lower it."
            )
        rules, is_open = self.rules(), self.boundary == "open"
        asked = {
            "job.census": self.census,
            "job.keep_final": self.keep_final,
            "job.boundary=open": is_open,
        }
        for name in filter(asked.get, asked):
            require_two_states(rules, name)
        rows = len(rules) * self.soups * (self.steps + 1 if self.series else 1)
        if rows > _MAX_ROWS:
            raise InputError(
                f"job.rule, job.soups and job.series ask for {rows:,} rows, and the limit is "
                f"{_MAX_ROWS:,}. Ask for fewer."
            )
        self.check_tasks(self.soups, "job.soups")
        if self.series and min(self.batch or 0, rows) * (self.steps + 1) > _SERIES_ROWS_A_TASK:
            raise InputError("job.batch is too large for job.series. Lower it, or leave it out.")

    def check_tasks(self, each: int, name: str) -> None:
        """Raise InputError if `each` soups or attempts for each rule make too many tasks.

        `name` is the key that the message blames.
        """
        if len(self.rules()) * each > MAX_TASKS * self.soups_a_task() // 3:
            raise InputError(
                f"{name}={each:,} would pass the limit of {MAX_TASKS:,} tasks in a point. "
                "Lower it, or raise job.batch."
            )

    def rules(self) -> list[Rule]:
        """Return the distinct rules that `job.rule` stands for, in the order given."""
        return list(self.names())

    def names(self) -> dict[Rule, str | None]:
        """Return each rule with its name as written, which is None for a family's members."""
        return names_of(DEFAULT_RULE if self.rule is None else self.rule)

    def lacks_a_rule(self) -> bool:
        """Return whether the pattern is 2D, and runs under the default rule in place of its own."""
        is_flat = self.pattern and _read(self.pattern, self.object).is_flat
        return bool(is_flat) and self.rule == DEFAULT_RULE

    def rows_a_soup(self) -> int:
        """Estimate one soup's output in rows, with a final world counted as many rows."""
        return 1 + (self.steps + 1) * self.series + self.side**3 // 50 * self.keep_final

    def cells(self) -> Array | None:
        """Return the pattern's cells at their places in the cube, or None if soups are run."""
        if not self.pattern:
            return None
        numbers = self.position and _PLACE.fullmatch(self.position)
        position = [int(part) for part in numbers[0].split(",")] if numbers else self.position
        return placed(_read(self.pattern, self.object), self.pattern.name, self.side, position)

    @property
    def side(self) -> int:
        """Return the cube's side in cells, which unlike `size` is never None."""
        return self.size or 25

    def setup(self, seed: int) -> Setup:
        """Return the settings that tasks need to make and run the soups of this seed."""
        soup = (self.region, self.density, self.symmetry)
        start = self.cells(), _read(self.pattern, self.object).generation if self.pattern else 0
        return Setup(seed, self.side, self.boundary or "dead", *soup, self.steps, *start)

    def soups_a_task(self) -> int:
        """Return `job.batch`, or else how many soups make under a second's work.

        Stepping is so fast that anything else asked of a soup costs several times more.
        """
        steps = (self.steps + 20) * (
            1 + 4 * self.census + 4 * self.series
        ) + 20_000 * self.keep_final
        side = max(self.side + 2 * margin_for(self.side, self.boundary or "dead"), 20)
        return self.batch or max(1, int(_UPDATES_A_TASK / side**3 / steps))


def _code(file: InputFile, given: str | None) -> str | None:
    is_code = _CODE.fullmatch(file.name) and file.data.startswith(b"PAR1")
    return given or (file.name if is_code else None)


@lru_cache(maxsize=8)
def _read(file: InputFile, given: str | None) -> Pattern:
    code = _code(file, given)
    return object_in(file, code) if code or file.data.startswith(b"PAR1") else pattern_in(file)
