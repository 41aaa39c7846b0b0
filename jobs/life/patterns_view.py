"""What the views of Life's jobs share: they hand out patterns, to a file or to the viewer."""

from triptych.sdk.views import Choice, Flag, View

from .export import Picked, check_suffix, written
from .pattern_lookup import pick
from .viewer.pages import VIEW_COMMAND
from .wording import COLUMNS, HEADINGS

_WRITERS = ("export", "view")
OBJECT = Flag("object", "an object of the census, by its code", commands=_WRITERS)
RULE = Flag("rule", "which rule", commands=("show", *_WRITERS))
STEPS = Flag("steps", "how many steps a GIF shows", int, commands=("export",))
SOUP = Flag("soup", "a soup as it started", int, commands=_WRITERS)
FINAL = Flag("final", "a soup as it ended (job.keep_final=true)", int, commands=_WRITERS)


class PatternsView(View):
    """The base of Life's views, which can export a run's patterns or open them in the viewer."""

    columns, headings = COLUMNS, HEADINGS
    flags: tuple[Flag, ...] = (OBJECT, RULE, STEPS)
    commands = (VIEW_COMMAND,)

    def pick(self, choice: Choice) -> Picked:
        """Return the pattern that `--object`, `--soup` or `--final` chooses."""
        return pick(self, choice)

    def export(self, choice: Choice) -> bytes:
        """Return the chosen pattern as a file, in the format that the output's suffix asks for."""
        check_suffix(choice.suffix)
        return written(self, self.pick(choice), choice)
