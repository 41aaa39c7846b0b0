"""Text as people save it, and text made safe to show."""

import json
import re
import sys

from .errors import InputError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NOT_TEXT = ("null", "true", "false", "inf", "nan")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_URL_CREDENTIALS = re.compile(r"\b(\w+)://([^\s@?]+)@")
_CONTAINER_SCHEMES = ("abfs", "abfss", "wasb", "wasbs")
"""In Azure's URLs a lone word before the @ is the container."""
_URL_SECRETS = re.compile(r"([?&][\w-]*(?:secret|token|password|key|sig)[\w-]*=)[^&\s'\"]+", re.I)


def encoding_of(data: bytes) -> str:
    """Guess the encoding of some bytes: ASCII, UTF-8, UTF-16, UTF-32 or Windows-1252."""
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"


def decode(data: bytes, encoding: str | None = None, name: str = "the file") -> str:
    """Return the bytes as text, with every kind of line end made a newline.

    The encoding is guessed if it is not given. `name` is the file's, for the InputError that is
    raised if decoding fails.
    """
    encoding = encoding or encoding_of(data)
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except LookupError:
        problem = f"there is no encoding {encoding}. Name one like utf-8 or shift_jis"
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        problem = (
            f"{name}, line {line}: it is not {encoding}. Save it as UTF-8, or name its encoding"
        )
    raise InputError(f"{problem}.")


def as_text(value: object) -> str:
    """Return a parameter as it would be typed: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_brief_text(value: object) -> str:
    """Return a parameter for a label. A float that was drawn or computed gets six digits."""
    if type(value) is float and len(f"{value:.15g}") > 10:
        digits = f"{value:.5e}".partition("e")[0].rstrip("0")
        if len(digits) > 4:  # 1.0000001 was typed on purpose, and must not read as 1
            return f"{value:.6g}"
    return as_text(value)


def in_natural_order(text: str) -> list[str | int]:
    """Return a key that sorts texts by the numbers in them: epoch_2 before epoch_10."""
    parts = re.split(r"([0-9]{1,18})", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def as_override(value: object) -> str:
    """Return a plain value as Hydra's override grammar spells it."""
    if isinstance(value, list):
        return f"[{','.join(map(as_override, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{k}:{as_override(v)}" for k, v in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    is_bare = re.fullmatch(r"[A-Za-z_/][\w./-]*", value) and value.lower() not in _NOT_TEXT
    return value if is_bare else "'" + value.replace("'", "\\'") + "'"


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def redact(text: str) -> str:
    """Take the credentials out of any URL."""
    return _URL_SECRETS.sub(r"\1***", _URL_CREDENTIALS.sub(_without_credentials, text))


def _without_credentials(url: re.Match[str]) -> str:
    scheme, before_host = url.groups()
    is_container = scheme.lower() in _CONTAINER_SCHEMES and ":" not in before_host
    is_path = "/" in before_host.partition(":")[0] or re.match(r"[^/:]*:\d+/", before_host)
    return url[0] if is_container or is_path else f"{scheme}://"


_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_cell(text: str) -> str:
    """Put an apostrophe before CSV text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    """Remove the apostrophe that `guard_cell` put before CSV text, if there is one."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def say(message: str) -> None:
    """Print a line about the work to stderr, so that stdout holds only results.

    Credentials in URLs are taken out, and control characters are spelt out.
    """
    print(printable(redact(message)), file=sys.stderr, flush=True)
