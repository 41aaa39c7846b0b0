"""3D Life: find a figure with a given period and displacement, or show that there is none."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triptych.sdk import InputError, InputFile, Job, Run, excerpt, key

from ..automaton.rules import DEFAULT_RULE, require_two_states
from ..rule_key import RULE_KEY, names_of, rules_of
from ..sat.boxes import MOST_SIDE, SYMMETRIES, Box, Motion, boxes_of, ladder
from ..sat_plan import decide

_MOST_VARIABLES = 5000
_SHIFT = re.compile(r"\(?(-?\d{1,2}), ?(-?\d{1,2}), ?(-?\d{1,2})\)?")


@dataclass
class Config:
    """The keys of `job=figures`: the motion that is sought, and the boxes to search."""

    rule: str | InputFile | list[str] = key(DEFAULT_RULE, **RULE_KEY)
    period: int = key(1, "steps until the figure recurs", low=1, high=32)
    displacement: str | list[int] = key(
        "0,0,0",
        "how far it has then moved, as x,y,z",
        is_one_value=lambda text: bool(_SHIFT.fullmatch(text)),
    )
    box: list[str] | None = key(None, "sides, like 5 or 7x9x9; or a list", usual="growing cubes")
    symmetry: list[str] | None = key(None, "one, or a list", usual="none with job.box; else all")
    freedom: int = key(64, "without job.box, a cube's most free cells", low=1, high=1000)
    fewest: bool = key(False, "go on to the fewest cells that the boxes allow")
    conflicts: int = key(100_000, "the solver's work in each task", low=1, high=10**9)

    def __post_init__(self) -> None:
        rules = rules_of(self.rule)
        require_two_states(rules, "job=figures")
        motion = self.motion()
        self.displacement = ",".join(map(str, motion.shift))
        for name in self.symmetry or ():
            if name not in SYMMETRIES:
                raise InputError(f"job.symmetry has {excerpt(name)}. Use {', '.join(SYMMETRIES)}.")
        for neighbourhood in {rule.neighbourhood for rule in rules}:
            boxes = self.boxes(motion._replace(neighbourhood=neighbourhood))
            if not boxes:
                raise InputError(
                    "job.symmetry does not fit. It must keep job.displacement, job.box and the "
                    "rule's neighbourhood: `cube`, for one, needs equal sides and no displacement."
                    + ("" if self.box else " Or raise job.freedom.")
                )
            if self.period * max(box.freedom for box in boxes) > _MOST_VARIABLES:
                raise InputError(
                    f"a box would have over {_MOST_VARIABLES:,} free cells in all its phases. "
                    "Lower job.box or job.period, or add job.symmetry."
                )

    def motion(self) -> Motion:
        """Return the period and shift. Raise InputError if the shift is malformed or too fast."""
        given = self.displacement
        text = given if isinstance(given, str) else ",".join(map(str, given))
        if not (found := _SHIFT.fullmatch(text)):
            raise InputError(f"job.displacement={excerpt(text)} is no move. Write it like 1,0,0.")
        shift = tuple(map(int, found.groups()))
        if max(map(abs, shift)) > self.period:
            raise InputError(
                f"job.displacement={text} is over a cell a step, which no figure can move. "
                "Raise job.period."
            )
        return Motion(self.period, shift)

    def boxes(self, motion: Motion) -> list[Box]:
        """Return the boxes that fit a motion: those of `job.box`, or else growing cubes."""
        names = self.symmetry or (["none"] if self.box else list(SYMMETRIES))
        if not self.box:
            return ladder(dict.fromkeys(names), motion, self.freedom)
        every = (boxes_of(_sides(text), name, motion) for text in self.box for name in names)
        return list(dict.fromkeys(box for own in every for box in own))


def _sides(text: str) -> tuple[int, ...]:
    parts = re.split(r" ?[x*\u00d7] ?", text.strip().lower())
    if len(parts) not in (1, 3) or not all(
        p.isdecimal() and 0 < int(p) <= MOST_SIDE for p in parts
    ):
        raise InputError(
            f"job.box has {excerpt(text)}. Write sides up to {MOST_SIDE}, like 5 or 7x9x9."
        )
    return tuple(map(int, parts * (3 // len(parts))))


_TEXT, _WHOLE = pa.string(), pa.int32()
TABLES = {
    "figures": pa.schema(
        {
            **dict.fromkeys(("code", "kind"), _TEXT),
            **dict.fromkeys(("cells", "period", "dx", "dy", "dz"), _WHOLE),
            **dict.fromkeys(("rle3", "least_rule", "greatest_rule", "box"), _TEXT),
            "rules": _WHOLE,
        }
    ),
    "figure_verdicts": pa.schema(
        {
            **dict.fromkeys(("rule", "verdict", "code", "reason", "ruled_out"), _TEXT),
            "undecided": _WHOLE,
            "rule_name": _TEXT,
        }
    ),
}


async def plan(cfg: Config, run: Run) -> None:
    """Decide each rule with the solver, and emit the figures found and a verdict for each rule."""
    names = names_of(cfg.rule)
    decided = await decide(run, [*names], cfg.motion(), cfg.boxes, cfg.conflicts, cfg.fewest)
    finds, reasons, ruled_out, undecided = map(list, zip(*decided.values(), strict=True))
    lives = np.array([rule.lives for rule in names])
    neighbourhoods = np.array([rule.neighbourhood for rule in names])
    for figure, own, box in sorted(dict.fromkeys(filter(None, finds)), key=lambda f: f[0].cells):
        held = (own.holds(lives) & (neighbourhoods == own.neighbourhood)).sum()
        run.emit("figures", figure._asdict() | {"box": str(box), "rules": held})
    verdicts = [
        "found" if v.find else "impossible" if v.reason else "open" for v in decided.values()
    ]
    columns = {
        "rule": list(map(str, names)),
        "verdict": verdicts,
        "code": [find and find.figure.code for find in finds],
        "reason": reasons,
        "ruled_out": ruled_out,
        "undecided": undecided,
        "rule_name": list(names.values()),
    }
    run.emit("figure_verdicts", columns)


JOB = Job("figures", Config, TABLES, plan, isolation="shared")
