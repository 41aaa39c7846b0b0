"""The command line's grammar."""

import argparse
import contextlib
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..base.errors import InputError, suggest
from ..base.text import say
from ..runtime.version import VERSION

_GROUPS = {
    "Compute": {
        "run": (
            "run_command",
            "run a function, a program or a job; with no arguments, a short tour",
        ),
        "list": ("list_and_clean", "list the jobs, the experiments, and your runs"),
        "debug": ("rerun_command", "run one point here, and open the debugger where it fails"),
    },
    "Read the results": {
        "board": ("board_command", "watch and compare your runs in a browser"),
        "show": ("result_commands", "print a run's results"),
        "query": ("query_command", "run SQL over runs; with no SQL, list their tables and columns"),
        "compare": ("result_commands", "put runs side by side"),
        "report": (
            "result_commands",
            "rebuild a run's report.html, or write one that compares runs",
        ),
        "table": ("table_command", "write a paper's table of means, as LaTeX, Markdown or CSV"),
        "export": ("result_commands", "write a part of a run in its job's own format"),
    },
    "Check and keep them": {
        "verify": ("result_commands", "recheck a run's files, and make its jobs' own checks"),
        "rerun": ("rerun_command", "compute a run again from the code in its folder, and compare"),
        "pack": ("pack_command", "put a run or a study in one file, which others can rerun"),
        "history": ("history_and_labels", "list a run's versions; RUN@1 names the first"),
        "freeze": ("history_and_labels", "protect a run from being replaced"),
        "tag": ("history_and_labels", "label a run with words, to find it by"),
        "note": ("history_and_labels", "write a note on a run"),
        "clean": ("list_and_clean", "delete results that are kept for reuse; run folders stay"),
    },
    "Use a cluster": {
        "submit": ("cluster_commands", "send a run to a Slurm or Ray cluster"),
        "status": ("cluster_commands", "show the state of submitted runs"),
        "logs": (
            "cluster_commands",
            "print a submission's log, or what a local run's tasks printed",
        ),
        "stop": ("cluster_commands", "stop a submitted run; submitting it again resumes it"),
        "fetch": ("cluster_commands", "copy a run home from a cluster or an object store"),
    },
    "Get help": {
        "completion": ("completion", 'set up the Tab key: eval "$(triptych completion)"'),
    },
}
COMMANDS = {name: about for group in _GROUPS.values() for name, about in group.items()}
"""Each command's module and purpose."""
_CONFIG_DIR = "a folder with your own experiment/ and job/ files"
_OUT = "where runs are: a folder or a URL [results]"
_OUTPUT = "the file to write"
_RUN = "a folder, a URL, a name under --out, or `latest`; add @1 for its first version"


class _Parser(argparse.ArgumentParser):
    more_help: Callable[[], str] = staticmethod(str)

    @property
    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def format_help(self) -> str:
        return super().format_help() + self.more_help()

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Parse the words after `triptych` into a command's arguments. Raises InputError if bad.

    Jobs are loaded, for their flags and commands, only if the words call for them.
    """
    words, program = list(words), list[str]()
    if words[:1] in (["run"], ["submit"]) and "--" in words:
        words, program = words[: words.index("--")], words[words.index("--") :]
    if words[:1] == ["completion"] and "COMP_LINE" in os.environ:
        del words[1:]  # bash adds the words around the cursor
    name, rest = (words[0], list(words[1:])) if words else ("", [])
    finder = _Parser(prog="triptych", add_help=False, allow_abbrev=False)
    finder.add_argument("--config-dir")
    config_dir = finder.parse_known_args(words)[0].config_dir
    if name in ("", "help") or name.startswith("-"):
        is_whole = name == "help" or bool(config_dir)
        _top_parser(config_dir, is_whole).parse_args(words if name[:1] == "-" else ["--help"])
        raise InputError("give a command first. See `triptych --help`.")
    if name in COMMANDS:
        parser, added = command_parser(name), None
    elif added := _added_commands(config_dir).get(name):
        parser = _added_parser(added)
    else:
        known = [*COMMANDS, *_added_commands(config_dir)]
        hint = "Put `run` before it." if "=" in name else suggest(name, known)
        raise InputError(f"there is no command {name}. {hint}")
    if name in ("run", "submit"):
        parser.more_help = lambda: _key_help(config_dir)
    is_plain = not {"-h", "--help"} & set(rest) and not parser.parse_known_intermixed_args(rest)[1]
    flags = [] if is_plain and not added else _add_flags(name, parser, config_dir)
    args = parser.parse_intermixed_args(rest)
    if program:
        args.overrides += program
    given = {flag.name: getattr(args, f"flag:{flag.name}") for flag in flags}
    args.flags = {name: text for name, text in given.items() if text is not None}
    args.home = getattr(args, "out", None) or "results"
    args.command, args.added, args.known_flags = name, added, flags
    return args


def _top_parser(config_dir: str | None, is_whole: bool) -> _Parser:
    """Return the parser for `triptych` with no command. Its help loads jobs only if `is_whole`."""

    def commands_and_keys() -> str:
        groups = {title: {n: c[1] for n, c in own.items()} for title, own in _GROUPS.items()}
        groups["Get help"]["help"] = "list every key, and the commands that jobs add"
        for name, added in _added_commands(config_dir).items() if is_whole else ():
            groups["Read the results"][name] = added.help
        parts = (
            f"\n{title}:\n" + "".join(f"  {name:<11} {about}\n" for name, about in own.items())
            for title, own in groups.items()
        )
        rest = _key_help(config_dir) if is_whole else "\n`triptych COMMAND --help` says more.\n"
        return "".join(parts) + rest

    parser = _Parser(
        prog="triptych",
        usage="triptych COMMAND [ARGUMENT...]",
        description="Runs your code over many settings, and keeps the results.",
    )
    parser.more_help = commands_and_keys
    parser.add_argument("--version", action="version", version=f"triptych {VERSION}")
    return parser


def _key_help(config_dir: str | None) -> str:
    from .key_reference import key_help

    return key_help(config_dir)


def _known_views(config_dir: str | None) -> list[Any]:
    from ..analysis.view_loader import Views

    return list(Views(config_dir).known())


def _added_commands(config_dir: str | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for added in (added for view in _known_views(config_dir) for added in view.commands):
        if added.name in COMMANDS or found.setdefault(added.name, added).action != added.action:
            say(f"Warning: a job's command {added.name} is left out, as that name is taken.")
    return found


def _add_flags(name: str, parser: _Parser, config_dir: str | None) -> list[Any]:
    if name in COMMANDS and name not in ("show", "export"):
        return []
    flags = []
    for flag in (flag for view in _known_views(config_dir) for flag in view.flags):
        if name in flag.commands:
            flags.append(flag)
            with contextlib.suppress(argparse.ArgumentError):  # jobs can share a flag
                parser.add_argument(
                    f"--{flag.name.replace('_', '-')}",
                    dest=f"flag:{flag.name}",
                    metavar="N" if flag.kind is int else flag.name.upper(),
                    help=flag.help.replace("%", "%%"),
                )
    return [flag for flag in flags if f"flag:{flag.name}" in _destinations(parser)]


def _destinations(parser: _Parser) -> set[str]:
    return set(vars(parser.parse_args([])))


def _added_parser(added: Any) -> _Parser:
    parser = _Parser(prog=f"triptych {added.name}", description=added.help, allow_abbrev=False)
    parser.add_argument("argument", nargs="?", help=added.argument)
    parser.add_argument("--point", type=whole, metavar="K", help="only this point")
    parser.add_argument("-o", "--output", metavar="FILE", help=f"{_OUTPUT} [{added.output}]")
    parser.add_argument("--out", help=_OUT)
    parser.add_argument("--config-dir", metavar="DIR", help=_CONFIG_DIR)
    return parser


def command_parser(name: str) -> _Parser:
    """Return the parser of a built-in command, without the flags that jobs add."""
    parser = _Parser(prog=f"triptych {name}", description=COMMANDS[name][1], allow_abbrev=False)
    add = parser.add_argument
    if name == "completion":
        return parser
    if name in ("run", "submit"):
        add("overrides", nargs="*", metavar="KEY=VALUE", help="experiment=, job=, or a key below")
        add("-m", "--multirun", action="store_true", help="sweep a,b,c, range(a,b) or choice(a,b)")
        add("--cfg", choices=["job"], help="print the resolved config, and run nothing")
        add("--dry-run", action="store_true", help="say what would be computed, and why")
        add("--force", action="store_true", help="compute everything again, whatever is stored")
        add("--keep", action="store_true", help="vouch that stored results survive an edit of code")
        add("--partial", action="store_true", help="let steps go on from one with failed points")
    if name not in ("clean", "status", "logs", "stop", "fetch", "table", "pack"):
        add("--config-dir", metavar="DIR", help=_CONFIG_DIR)
    if name in ("show", "verify", "export", "history", "freeze", "rerun", "debug", "table", "pack"):
        add("run", nargs="?", default="latest", metavar="RUN", help=_RUN)
    if name in ("compare", "report"):
        add("runs", nargs="*", default=["latest"], metavar="RUN", help=_RUN)
    if name == "query":
        add("words", nargs="*", metavar="RUN... [SQL]", help=_RUN)
        add("--all", action="store_true", help="every run in --out, and a table `runs` of them")
        add("--distinct", action="store_true", help="count a point that runs share only once")
        add("--csv", action="store_true", help="print CSV")
        add("--json", action="store_true", help="print JSON")
    if name in ("show", "verify", "export", "logs"):
        add("--point", type=whole, metavar="K", help="only this point")
    if name == "debug":
        add("--point", type=whole, metavar="K", help="which one [the first that failed]")
    if name == "show":
        add("--top", type=whole, default=10, metavar="N", help="how many of the best to show [10]")
    _add_cluster(name, parser)
    _add_keeping(name, parser)
    _add_sharing(name, parser)
    if name in ("query", "report", "export", "table", "pack"):
        add("-o", "--output", metavar="FILE", help=_OUTPUT)
    if name not in ("run", "submit", "status", "stop"):
        add("--out", help=_OUT)
    return parser


def _add_cluster(name: str, parser: _Parser) -> None:
    add = parser.add_argument
    if name in ("submit", "status", "logs", "stop", "fetch"):
        about = "a Ray cluster's dashboard, like http://127.0.0.1:8265 [Slurm]"
        add("--address", metavar="URL", help=about)
    if name in ("status", "logs", "stop", "fetch"):
        about = "a submission's id or run name [the latest]"
        add("submission", nargs="?", help=about + ("; or a run's URL" if name == "fetch" else ""))
    if name == "submit":
        add("--detach", action="store_true", help="return at once instead of following the log")
        add("--install", action="store_true", help="install this machine's library versions there")
    if name == "logs":
        add("-f", "--follow", action="store_true", help="keep printing until the run ends")
    if name == "fetch":
        add("--overwrite", action="store_true", help="replace another run of the same name")


def _add_keeping(name: str, parser: _Parser) -> None:
    add = parser.add_argument
    if name in ("tag", "note"):
        add("run", metavar="RUN", help=_RUN)
        add("words", nargs="+", metavar="WORD" if name == "tag" else "TEXT")
    if name == "tag":
        add("--remove", action="store_true", help="take these tags off")
    if name == "freeze":
        add("--undo", action="store_true", help="let it be replaced again")
    if name in ("rerun", "debug"):
        add("overrides", nargs="*", metavar="KEY=VALUE", help="executor keys, python, and secrets")
        add("--rebuild", action="store_true", help="in an environment with the run's own versions")
    if name == "list":
        add("--tag", action="append", metavar="WORD", help="only runs with this tag")
        add("--job", metavar="NAME", help="only runs of this job")
        states = ["complete", "partial", "failed", "running", "stopped"]
        add("--state", choices=states, help="only runs in this state")
    if name == "clean":
        add("--dry-run", action="store_true", help="show the sizes, and delete nothing")
        add("--older-than", type=_days, metavar="DAYS", help="only results stored that long ago")
        add("--unused", action="store_true", help="only results that no run in --out rests on")
        add("--versions", metavar="RUN", help="instead, this run's earlier versions, or RUN@N")


def _add_sharing(name: str, parser: _Parser) -> None:
    add = parser.add_argument
    if name == "board":
        add("--port", type=whole, metavar="N", help="the port on 127.0.0.1 [8642, or a free one]")
        add("--no-browser", action="store_true", help="only print the address")
    if name == "pack":
        add(
            "--max-mb",
            type=whole,
            default=100,
            metavar="N",
            help="room for files that it read [100]",
        )
    if name == "table":
        add("--value", metavar="COLUMN", help="the result to show, or TABLE.COLUMN")
        add("--rows", metavar="KEY", help="the key of the rows; several with commas")
        add("--columns", metavar="KEY", help="the key of the columns; several with commas")
        add("--best", choices=["max", "min"], help="which way is best, for bold [no bold]")
        add("--within", choices=["column", "row", "table"], help="where cells compete [column]")
        add("--spread", choices=["sd", "ci"], default="sd", help="a deviation, or an interval [sd]")
        add("--only", action="append", metavar="KEY=VALUE", help="only points with this value")
        add("--digits", type=whole, metavar="N", help="decimal places [as the spread needs]")


def _days(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,5}(\.[0-9]*)?d?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of days")
    return float(text.removesuffix("d"))


def whole(text: str) -> int:
    """Parse an argument as a whole number from 0, or raise argparse's ArgumentTypeError."""
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)
