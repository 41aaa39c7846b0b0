"""Text as people save it, and text made safe to show."""

import codecs
import json
import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^\s@?]+@")
_URL_SECRETS = re.compile(r"([?&][\w-]*(?:secret|token|password|key|sig)[\w-]*=)[^&\s'\"]+", re.I)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with every kind of line end made a newline."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # Line by line, since a row added in another program can have another encoding.
        text = "".join(map(_decode_line, data.removeprefix(codecs.BOM_UTF8).splitlines(True)))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def as_text(value: object) -> str:
    """A parameter as it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def redact(text: str) -> str:
    """Take the credentials out of any URL."""
    return _URL_SECRETS.sub(r"\1***", _URL_CREDENTIALS.sub("", text))


_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_cell(text: str) -> str:
    """Put an apostrophe before CSV text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
