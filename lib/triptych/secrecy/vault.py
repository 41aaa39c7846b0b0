"""Remembers the secrets that one run has met, and replaces each with a marker of its name."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ..base.pickle_strings import strings_in, with_strings_replaced
from . import rules
from .markers import MARKER

_SHORTEST = 4
"""A shorter secret is taken out only where its key holds it."""
_LIKE_THE_ENVIRONMENT = 5
"""A pickle that holds this many of the variables holds a copy of the environment."""


class Vault:
    """Learns a run's secrets, and replaces them with markers like `<withheld NAME>`."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        """Each secret's name, by its value."""
        self._distinctive: set[str] = set()
        """The values that are taken out wherever they stand, even inside a word."""
        self.withheld: dict[str, None] = {}
        """The names of those that were taken out of something."""
        self._pattern: re.Pattern[str] | None = None

    def add(self, name: str, value: str, is_certain: bool = False) -> str:
        """Remember a secret and return its marker. A second value under one name gets a number.

        It is distinctive if it is strong, or if `is_certain` and it has six characters or more.
        """
        if value not in self._names:
            name = re.sub(r"[<>=\s'\"]+", "_", name)
            taken = set(self._names.values())
            numbered = (f"{name}#{n}" for n in range(2, len(taken) + 3))
            self._names[value] = next(each for each in (name, *numbered) if each not in taken)
            self._pattern = None
        if rules.is_strong(value) or (is_certain and len(value) >= 6):
            self._distinctive.add(value)
        return f"<withheld {self._names[value]}>"

    @property
    def distinctive(self) -> list[str]:
        """Return the secrets that are taken out even inside a word, longest first."""
        return sorted(self._distinctive, key=len, reverse=True)

    @property
    def withheld_values(self) -> dict[str, str]:
        """Return the real value of each secret that was taken out of something, by its name."""
        return {name: value for value, name in self._names.items() if name in self.withheld}

    def mask(self, key: str, value: Any, is_secret: bool | None) -> Any:
        """Return a key's plain value fit for a table, with its secrets remembered and replaced.

        `is_secret` is None unless the job has said. Then only a text can be a secret, by the
        key's name or by its own shape.
        """
        if is_secret is False or value is None or isinstance(value, bool) or value == "":
            return value
        if isinstance(value, list):
            return [self.mask(key, item, is_secret) for item in value]
        if isinstance(value, dict):
            return {k: self.mask(f"{key}.{k}", v, is_secret) for k, v in value.items()}
        if is_secret or (isinstance(value, str) and rules.is_named_secret(key, value)):
            is_a_label = str(value).startswith("<")
            return value if is_a_label else self._noted(self.add(key, str(value), is_certain=True))
        for secret in list(rules.by_shape(value)) if isinstance(value, str) else ():
            value = value.replace(secret, self._noted(self.add(key, secret, is_certain=True)))
        return value

    def is_in(self, data: bytes) -> bool:
        """Return whether some bytes hold a distinctive secret, and note it as withheld if so."""
        found = [value for value in self._distinctive if os.fsencode(value) in data]
        self.withheld |= dict.fromkeys(self._names[value] for value in sorted(found))
        return bool(found)

    def learn_from_environment(self, environment: Mapping[str, str]) -> None:
        """Remember the secrets in environment variables, found by their names or shapes."""
        for name, value in environment.items():
            if len(value) >= _SHORTEST and rules.is_named_secret(name, value):
                self.add(name, value)
            elif "://" in value or len(value) < 200:
                for secret in rules.by_shape(value):
                    self.add(name, secret)

    def learn_from_text(self, place: str, text: str, is_code: bool = False) -> bool:
        """Remember the secrets in a text, and return whether it holds any.

        `place` is the text's file name, or a label for it.
        """
        found = [*rules.by_name(text, is_code), *((place, each) for each in rules.by_shape(text))]
        if rules.is_secret_file(place):
            pairs = re.findall(r"""(?m)^(?:export )?(\w+) *= *['"]?([^\s'"]+)""", text)
            found += [pair for pair in pairs if rules.is_strong(pair[1])]
        elif rules.is_secret_name(place.rpartition("/")[2].removesuffix(".txt")):
            found += [(place, text.strip())] if rules.is_strong(text.strip()) else []
        for name, value in found:
            self.add(name, value)
        return bool(found)

    def learn_from_pickle(self, data: bytes, environment: Mapping[str, str]) -> None:
        """Remember the secrets in a pickle, including values copied from the environment.

        A pickled dict, such as a function's globals, has each name just before its value.
        """
        texts = strings_in(data)
        named = {n: v for n, v in environment.items() if rules.is_secret_name(n) and len(v) > 5}
        self.learn_from_environment({n: v for n, v in named.items() if os.fsencode(v) in data})
        pairs = list(pairwise(texts))
        copied = [(name, value) for name, value in pairs if environment.get(name) == value]
        for name, value in copied if len(copied) >= _LIKE_THE_ENVIRONMENT else ():
            if len(value) >= _SHORTEST:
                self.add(name, value)
        for name, value in pairs:
            is_a_value = value and not (value.isidentifier() and not rules.is_strong(value))
            if len(name) < 100 and is_a_value and rules.is_named_secret(name, value):
                self.add(name, value)
        for text in texts:
            for secret in rules.by_shape(text):
                self.add("a_global", secret)

    def scrub(self, text: str) -> str:
        """Replace the known secrets in a text with their markers.

        One that could be an ordinary word must stand alone, and very short ones are left.
        """
        if self._pattern is None:
            values = sorted((v for v in self._names if len(v) >= _SHORTEST), key=len, reverse=True)
            choices = [
                re.escape(v) if v in self._distinctive else rf"(?<!\w){re.escape(v)}(?!\w)"
                for v in values
            ]
            self._pattern = re.compile("|".join([MARKER.pattern, *choices]))
        return self._pattern.sub(self._marker_for, text)

    def scrub_distinctive(self, text: str) -> str:
        """Replace only the distinctive secrets, as ordinary words in results must stay whole."""
        for value in sorted((v for v in self._distinctive if v in text), key=len, reverse=True):
            text = text.replace(value, self._noted(f"<withheld {self._names[value]}>"))
        return text

    def scrub_log(self, text: str) -> str:
        """Learn any secrets that a log shows, and return it with the known ones replaced."""
        self.learn_from_text("a_log", text)
        return self.scrub(text)

    def scrub_pickle(self, data: bytes) -> bytes:
        """Return a pickle with markers in place of the secrets in its strings."""

        def replace(text: str) -> str:
            if text in self._names and len(text) >= _SHORTEST:
                return self._noted(f"<withheld {self._names[text]}>")
            return self.scrub_distinctive(text)

        is_clean = not any(value.encode(errors="ignore") in data for value in self._names)
        return data if is_clean else with_strings_replaced(data, replace)

    def _marker_for(self, found: re.Match[str]) -> str:
        name = self._names.get(found[0])
        return self._noted(f"<withheld {name}>") if name else found[0]

    def _noted(self, marker: str) -> str:
        self.withheld[marker.removeprefix("<withheld ")[:-1]] = None
        return marker
