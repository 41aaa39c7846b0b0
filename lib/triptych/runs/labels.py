"""Tags, notes and the freeze. They stand beside the manifest, and so change nothing in the run."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ..base.errors import InputError
from ..base.location import Location, reason
from .file_names import LABELS


@dataclass
class Labels:
    """A run's tags and notes, and whether it is frozen against being replaced."""

    tags: list[str] = field(default_factory=list)
    notes: list[dict[str, Any]] = field(default_factory=list)
    """Each has its `text`, when it was `written`, and the `version` that it is about."""
    frozen: bool = False

    @classmethod
    def of(cls, folder: Location) -> "Labels":
        """Read the labels in a run's folder. They are empty if it has no file of them."""
        try:
            return cls(**json.loads((folder / LABELS).read()))
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, TypeError):
            raise InputError(f"{folder / LABELS} is damaged. Mend it, or delete it.") from None

    def save(self, folder: Location) -> None:
        """Write the labels to a run's folder, or raise InputError."""
        try:
            (folder / LABELS).write(json.dumps(asdict(self), indent=1).encode() + b"\n")
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {reason(error)}. Allow it.") from None
