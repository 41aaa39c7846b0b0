"""Notices when a sweep's winner may have won only because its problem was easier."""

import re

from ..runs.ranking import Repeats

_PROBLEM = re.compile(
    r"(.*[._])?(data|dataset|problem|task|env|environment|instance|benchmark|corpus|game|scenario"
    r"|workload)(_?(name|id|file|path))?",
    re.I,
)
_METHOD = re.compile(
    r"method|model|algo|optimi|solver|arch|kernel|activation|strategy|policy", re.I
)


def key_of_the_problem(keys: list[str], order: list[Repeats]) -> str | None:
    """Return a swept key that seems to pick the problem, given the settings, best first.

    Either its name says so, or it is text, and no choice of the other keys makes up for it.
    """
    for place, key in enumerate(keys if len(keys) > 1 else ()):
        levels = [each.setting[place] for each in order]
        own = levels.count(levels[0])
        if own == len(levels):
            continue
        is_apart = own > 1 and levels[:own].count(levels[0]) == own
        is_apart = is_apart and order[own - 1].mean != order[own].mean
        may_be_one = isinstance(levels[0], str) and not _METHOD.search(key)
        if _PROBLEM.fullmatch(key) or (is_apart and may_be_one):
            return key
    return None
