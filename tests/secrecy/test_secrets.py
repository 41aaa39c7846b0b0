"""A run folder can be mailed."""

import base64
import contextlib
import gzip
import os
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import triptych
from tests.support import command, function, python, rows, values, write
from triptych.secrecy import rules

PLANTED = {
    "key": "k3y-planted-1",
    "marked": "correct horse",
    "url": "url-pass-planted-2",
    "dotenv": "d0tenv-planted-3",
    "settings": "s3ttings-planted-4",
    "variable": "v4riable-planted-5",
    "printed": "pr1nted-planted-6",
    "shape": "ghp_" + "Ab1" * 12,
}


def every_byte(folder):
    """With Parquet decoded, and what is compressed or in base64 opened."""
    found = []
    for file in (path for path in Path(folder).rglob("*") if path.is_file()):
        found += [str(file).encode(), data := file.read_bytes()]
        if file.suffix == ".parquet":
            found.append(repr(pq.read_table(file).to_pylist()).encode())
        if file.suffix == ".gz":
            found.append(text := gzip.decompress(data))
            for packed in re.findall(rb'"@pickle": "(.*?)"', text):
                with contextlib.suppress(ValueError):
                    found.append(base64.b64decode(packed))
    return b"\n".join(found)


@pytest.fixture
def planted(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PLANTED["variable"])
    write("settings.py", f"API_KEY = {PLANTED['settings']!r}\nRATE = 2")
    write("data/.env", f"SERVICE={PLANTED['dotenv']}"), write("data/table.csv", "x\n1")
    body = f"""
secrets = [token, phrase, url, note, settings.API_KEY]
secrets += [os.environ["DB_PASSWORD"], open("data/.env").read()]
print(*secrets, "password:", {PLANTED["printed"][::-1]!r}[::-1])
(out / "config.txt").write_text(" ".join(secrets))
assert n == 1, secrets
return {{"length": len("".join(secrets)), "echo": token}}"""
    keys = (
        "out: triptych.Folder, token: str, url: str, note: str, n: int, phrase: str = "
        "triptych.key(secret=True)"
    )
    return [
        function(body, "import os, triptych, settings", keys),
        f"job.token={PLANTED['key']}",
        f"job.phrase='{PLANTED['marked']}'",
        f"job.url=postgres://me:{PLANTED['url']}@db/runs",
        f"job.note={PLANTED['shape']}",
        "files=[data]",
        "name=x",
    ]


def test_no_kind_of_secret_reaches_any_byte_of_the_folder(cli, planted):
    status, _, err = cli("run", "-m", *planted, "job.n=1,2")
    everything = every_byte("results/x")
    assert (
        status == 1
        and [name for name, each in PLANTED.items() if each.encode() in everything] == []
    )
    assert (
        values("length") == [166] and b"RATE = 2" in everything and b"postgres://me:" in everything
    )
    assert "Withheld" in err and "job.token" in err
    assert triptych.load("x").manifest["withheld"]["files"] == [
        "data/.env",
        "artifacts/0/config.txt",
    ]


@pytest.mark.slow
def test_rerun_says_how_to_supply_them_and_then_confirms_the_run(cli, sweep, planted):
    assert [sweep(*planted, "job.n=1") for _ in "ab"] == [1, 0] and cli("verify", "x").status == 0
    status, _, err = cli("rerun", "x")
    assert status == 2 and "job.token=VALUE" in err and "API_KEY" not in err
    names = {"token": "key", "phrase": "marked", "url": "url", "note": "shape"}
    given = [f"job.{name}={PLANTED[kind]}" for name, kind in names.items()]
    assert "is reproduced" in command("rerun", "x", *given).stdout
    Path("settings.py").unlink()
    assert "API_KEY=VALUE" in cli("rerun", "x", *given).err
    assert "is reproduced" in command("rerun", "x", *given, f"API_KEY={PLANTED['settings']}").stdout


def test_a_scripts_function_is_saved_without_the_environment_or_its_keys(cli):
    script = f"""
        import os, triptych
        from os import environ
        COPY, API_KEY = dict(os.environ), {PLANTED["settings"]!r}
        def f(): return len(API_KEY) + len(COPY["ANYTHING"]) + len(environ["ANYTHING"])
        triptych.sweep(f, name="x")
    """
    python(script, env=os.environ | {"ANYTHING": "not named like a secret"})
    everything = every_byte("results/x")
    assert values() == [18 + 2 * 23] and "API_KEY=VALUE" in cli("rerun", "x").err
    assert PLANTED["settings"].encode() not in everything and b"not named like" not in everything


def test_two_secrets_stay_two_points_and_each_is_its_own_run(sweep):
    job = function("return len(password)", parameters="password: str")
    sweep(job, "job.password=a,bb")
    assert values() == [1, 2]
    shown = [point["job_password"] for point in rows(triptych.load("latest"), "points")]
    assert shown == ["<withheld job.password>", "<withheld job.password#2>"]
    assert "=a,bb" not in triptych.load("latest").manifest["command"]
    sweep(job, "job.password=ccc,bb")
    assert values() == [3, 2]


def test_ordinary_words_and_keys_are_left_as_they_are(sweep, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    keys = (
        "max_tokens: int = 5, eos_token: str = 'end', secret: str = triptych.key('open "
        "sesame', secret=False)"
    )
    sweep(function("return os.environ['POSTGRES_PASSWORD']", "import os, triptych", keys))
    (point,) = rows(triptych.load("latest"), "points")
    assert (point["job_max_tokens"], point["job_eos_token"], point["job_secret"]) == (
        5,
        "end",
        "open sesame",
    )
    assert values() == ["postgres"]


@pytest.mark.parametrize(
    "name", ["token", "job.db.password", "HF_TOKEN", "apiKey", "AWS_SECRET_ACCESS_KEY"]
)
def test_names_that_give_a_secret_away(name):
    assert rules.is_secret_name(name) and not rules.is_secret_name(f"{name}_file")


def test_a_saved_model_with_a_secret_is_left_out_and_never_rewritten(cli):
    body = (
        "(out / 'm.pickle').write_bytes(pickle.dumps({'t': api_token, 'w': 1.5}))\n"
        "numpy.savez_compressed(out / 'm.npz', t=api_token.encode(), w=1.5)"
    )
    job = function(body, "import numpy, pickle, triptych", "out: triptych.Folder, api_token: str")
    said = cli("run", job, f"job.api_token={PLANTED['key']}", "name=x").err
    assert "Left out, since they hold a secret: artifacts/0/m.npz, artifacts/0/m.pickle" in said
    assert not Path("results/x/artifacts").exists() and cli("verify", "x").status == 0


def test_a_plain_word_in_a_key_called_token_leaves_results_whole(sweep):
    sweep(function("return 'the elephant walks'", parameters="token: str"), "job.token=elephant")
    assert values() == ["the elephant walks"]


def test_a_variable_inside_a_scripts_global_is_asked_for_by_its_own_name(cli, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", PLANTED["variable"])
    python(
        "import os, triptych\nHEADERS = {'Authorization': 'Bearer ' + os.environ['LAB_TOKEN']}\n"
        "triptych.sweep(lambda n=1: len(HEADERS['Authorization']), report=False)"
    )
    assert triptych.load("latest").manifest["withheld"]["needed"] == ["LAB_TOKEN"]
    assert "is reproduced" in cli("rerun").out
