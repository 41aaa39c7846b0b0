"""What looks like a secret. The names and patterns are those of Yelp's detect-secrets, with a few
more names that are usual in research code."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

from ..runtime.folders import cache_folder, write_whole

_MORE_NAMES = ("token", "passphrase", "credentials?", "(?:access|secret|license)_?key", "_pass")
_NOT_SECRET = re.compile(r"^(old)?pwd$|(bos|eos|pad|unk|sep|cls|mask|start|end|stop|per)_token$")
_DETECTORS = (
    *("AWSKey", "AzureStorageKey", "GitHubToken", "GitLabToken", "JwtToken", "Mailchimp", "Npm"),
    *("OpenAI", "PypiToken", "SendGrid", "Slack", "SquareOAuth", "Stripe", "TelegramBotToken"),
)
"""The detectors in use. The rest match ordinary data, such as gene sequences and addresses."""
_URL = re.compile(r"://[^\s:/@'\"]*:([^\s@'\"{}$]+)@")
_QUERY = re.compile(r"[?&][\w-]*(?:secret|token|password|api_?key|sig)[\w-]*=([^&\s'\"{}$]+)", re.I)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END[A-Z -]+|\Z)"
)
_BEARER = re.compile(r"Bearer ([\w.~+/=-]{16,})")
_QUOTED = r"""[\]'"]{0,2}(?:: ?str)? *[=:,] *(?P<quote>['"])(?P<value>[^'"\n]{4,})(?P=quote)"""
_BARE = r""" *[=:] *(?P<value>[^\s'",;(){}\[\]<>$*]{4,})(?=[\s,;]|$)"""
_FILES = re.compile(
    r"\.env(\..+)?|.+\.env|\.netrc|\.pgpass|\.pypirc|\.git-credentials|id_(rsa|ecdsa|ed25519)"
    r"|credentials(\.json)?"
)


def is_secret_name(name: str) -> bool:
    """Return whether a name is that of a secret.

    `api_key`, `dbPassword` and `HF_TOKEN` are, but `max_tokens` and `password_file` are not.
    """
    spelt = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    return bool(re.search(rf"(?:{_names()})_?\d*$", spelt)) and not _NOT_SECRET.search(spelt)


def is_secret_file(name: str) -> bool:
    """Return whether a file's name, like `.env` or `id_rsa`, says that it holds credentials."""
    return bool(_FILES.fullmatch(os.path.basename(name)))


def by_shape(text: str) -> Iterator[str]:
    """Yield the secrets in a text that their own form gives away, such as a URL's password."""
    if len(text) < 8:
        return
    for pattern in (_URL, _QUERY, _BEARER):
        yield from (value for value in pattern.findall(text) if not is_placeholder(value))
    yield from _PRIVATE_KEY.findall(text)
    if len(text) >= 20:
        for pattern in _shapes():
            for found in pattern.finditer(text):
                yield found[0] + re.match(r"[\w.+/=-]*", text[found.end() : found.end() + 999])[0]  # type: ignore[index]


def by_name(text: str, is_code: bool) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret in lines like `password = "..."`.

    Outside code, the quotes are optional.
    """
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.encode("ascii", "replace").decode().lower()
    for word in re.finditer(_names().replace("_?", "[_-]?"), lowered):
        before = re.search(r"[\w.-]*$", text[max(0, word.start() - 60) : word.start()])
        name, rest = f"{before[0] if before else ''}{word[0]}", text[word.end() : word.end() + 2000]
        found = re.match(_QUOTED, rest) or (None if is_code else re.match(_BARE, rest))
        if not found or not is_secret_name(name) or is_placeholder(value := found["value"]):
            continue
        is_a_pair = rest.lstrip("]'\"").startswith(",")  # as in os.getenv("TOKEN", "its default")
        # In running text and in lists of words, `token` is followed by ordinary words too.
        if is_strong(value) or not (is_a_pair or word[0] in ("token", "secret")):
            yield f"{name[: -len(word[0])]}{text[word.start() : word.end()]}", value


def is_strong(value: str) -> bool:
    """Return whether a value is unlikely to turn up as an ordinary word or number."""
    kinds = sum(bool(re.search(kind, value)) for kind in (r"[a-z]", r".[A-Z]", r"\d", r"[^\w .]"))
    return " " not in value.strip() and len(value) >= 8 and (kinds > 1 or len(value) >= 20)


def is_placeholder(value: str) -> bool:
    """Return whether a value only stands in for a secret, as `${KEY}`, `none` or a blank does."""
    is_a_word = value.lower() in ("none", "null", "true", "false")
    return is_a_word or value.startswith(("<", "${", "{", "***", "%(")) or not value.strip()


@cache
def _names() -> str:
    return "|".join([*_rules()["names"], *_MORE_NAMES])


@cache
def _shapes() -> list[re.Pattern[str]]:
    return [re.compile(*rule) for rule in _rules()["shapes"]]


@cache
def _rules() -> Any:
    """Return the names and patterns of detect-secrets.

    Importing the library takes a fifth of a second, so they are kept on disk.
    """
    spec = find_spec("detect_secrets")
    assert spec and spec.origin
    path = (
        f"{cache_folder()}/secret-rules-{os.stat(spec.origin).st_ctime_ns}-{len(_DETECTORS)}.json"
    )
    with contextlib.suppress(OSError, ValueError), open(path) as file:
        return json.load(file)
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.keyword import DENYLIST

    detectors: dict[str, Any] = get_mapping_from_secret_type_to_class()
    chosen = [d for d in detectors.values() if d.__name__.removesuffix("Detector") in _DETECTORS]
    shapes = [(each.pattern, int(each.flags)) for detector in chosen for each in detector.denylist]
    rules = {"names": list(DENYLIST), "shapes": shapes}
    with contextlib.suppress(OSError):
        write_whole(path, json.dumps(rules).encode())
    return rules
