"""Tells whether a name, a value or a file looks like a secret.

The names and shapes are those of Yelp's detect-secrets, with a few more names that are usual in
research code.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from ..runtime.folders import cache_folder, write_whole

_MORE_NAMES = ("token", "passphrase", "credentials?", "(?:access|secret|license)_?key", "_pass")
_NOT_SECRET = re.compile(r"^(old)?pwd$")
_SURELY_SECRET = re.compile(
    r"(password|passwd|passphrase|secret|contrase[nñ]a|(api|auth|access|secret|private)_?key"
    r"|(^|_)(db|database)_?pass|(^|_)(access|api|auth|bearer|refresh|github|hf|hub)_?token)_?\d*$"
)
"""Names that no ordinary setting has. Others, like `target_token`, need a telling value too."""
_SIGNATURE = re.compile(r"(.*[_-])?(sig|signature|key)", re.I)
_MIXED = re.compile(r"[A-Za-z]\d+[A-Za-z]")
_DETECTORS = (
    *("AWSKey", "AzureStorageKey", "GitHubToken", "GitLabToken", "JwtToken", "Mailchimp", "Npm"),
    *("OpenAI", "PypiToken", "SendGrid", "Slack", "SquareOAuth", "Stripe", "TelegramBotToken"),
)
"""The detectors in use. The rest match ordinary data, such as gene sequences and addresses."""
_URL = re.compile(r"://[^\s:/@'\"]*:([^\s@'\"{}$]+)@")
_QUERY = re.compile(r"[?&]([\w-]+)=([^&\s'\"{}$]+)")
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


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Return whether a name may be that of a secret.

    `api_key`, `dbPassword` and `HF_TOKEN` may, but not `max_tokens` or `password_file`.
    """
    spelt = _in_snake_case(name)
    return bool(re.search(rf"(?:{_names()})_?\d*$", spelt)) and not _NOT_SECRET.search(spelt)


def is_named_secret(name: str, value: str) -> bool:
    """Return whether a text is a secret, going by the name that it is given.

    Any text is one under a name like `password`. Under `token` or a variable like `LAB_TOKEN` it
    must not be a plain word. Where that is only a part of a key's name, it must look generated.
    """
    if not is_secret_name(name) or is_placeholder(value):
        return False
    if _SURELY_SECRET.search(_in_snake_case(name)):
        return True
    if name.isupper() or re.fullmatch(_names(), _in_snake_case(name.rpartition(".")[2])):
        return is_strong(value)
    return looks_generated(value)


def is_secret_file(name: str) -> bool:
    """Return whether a file's name, like `.env` or `id_rsa`, says that it holds credentials."""
    return bool(_FILES.fullmatch(os.path.basename(name)))


def by_shape(text: str) -> Iterator[str]:
    """Yield the secrets in a text that their own form gives away, such as a URL's password."""
    if len(text) < 8:
        return
    for pattern in (_URL, _BEARER):
        yield from (value for value in pattern.findall(text) if not is_placeholder(value))
    for name, value in _QUERY.findall(text):
        if is_named_secret(name, value) or (_SIGNATURE.fullmatch(name) and looks_generated(value)):
            yield value
    yield from _PRIVATE_KEY.findall(text)
    for pattern in _shapes() if len(text) >= 20 else ():
        for found in pattern.finditer(text):
            is_inside_a_word = text[found.start() - 1 : found.start()].isalnum()
            is_a_sequence = found[0].isupper() and not _MIXED.search(found[0])
            if not (is_inside_a_word or is_a_sequence):
                yield (
                    found[0]
                    + re.split(r"[^\w.+/=-]", text[found.end() : found.end() + 999], maxsplit=1)[0]
                )


def by_name(text: str, is_code: bool) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret in lines like `password = "..."`.

    Outside code, the quotes are optional.
    """
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.encode("ascii", "replace").decode().lower()
    for word in re.finditer(_names().replace("_?", "[_-]?"), lowered):
        before = re.search(r"[\w.-]*$", text[max(0, word.start() - 60) : word.start()])
        name = (before[0] if before else "") + text[word.start() : word.end()]
        rest = text[word.end() : word.end() + 2000]
        found = re.match(_QUOTED, rest) or (None if is_code else re.match(_BARE, rest))
        if not found or not is_named_secret(name, value := found["value"]):
            continue
        is_a_pair = rest.lstrip("]'\"").startswith(",")  # as in os.getenv("TOKEN", "its default")
        # In running text and in lists of words, `secret` is followed by ordinary words too.
        if is_strong(value) or not (is_a_pair or word[0] == "secret"):
            yield name, value


def looks_generated(value: str) -> bool:
    """Return whether a value mixes letters with digits, or cases, as only a made-up key does."""
    is_jumbled = bool(_MIXED.search(value)) or len(re.findall(r"[a-z][A-Z]", value)) >= 5
    return len(value) >= 12 and is_strong(value) and is_jumbled


def is_strong(value: str) -> bool:
    """Return whether a value is unlikely to turn up as an ordinary word or number."""
    if re.fullmatch(r"[\d.,+-]+([eE][+-]?\d+)?", value):
        return False
    kinds = sum(bool(re.search(kind, value)) for kind in (r"[a-z]", r".[A-Z]", r"\d", r"[^\w .]"))
    return " " not in value.strip() and len(value) >= 8 and (kinds > 1 or len(value) >= 20)


def is_placeholder(value: str) -> bool:
    """Return whether a value only stands in for a secret, as `${KEY}`, `none` or a blank does."""
    is_a_word = value.lower() in ("none", "null", "true", "false")
    return is_a_word or value.startswith(("<", "${", "{", "***", "%(")) or not value.strip()


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()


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
