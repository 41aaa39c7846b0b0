"""The command line's grammar."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from ..base.errors import InputError, suggest
from ..base.version import VERSION

COMMANDS = {
    "run": ("running", "run an experiment or a job; with no arguments, a tour of the three jobs"),
    "list": ("housekeeping", "list the experiments, and the runs in --out"),
    "show": ("reading", "print a run's results"),
    "verify": ("reading", "recheck a run's files, grids and certificates"),
    "query": ("querying", "run SQL over runs; with no SQL, list their tables and columns"),
    "compare": ("reading", "put runs side by side"),
    "report": ("reading", "rebuild a run's report.html, or write one that compares runs"),
    "view": ("reading", "write a page that plays and edits a 3D Life pattern"),
    "export": ("reading", "write a Life object, soup or world as RLE3, or standings as a roster"),
    "clean": ("housekeeping", "empty the task store; run folders stay"),
    "submit": ("cluster", "send a run to a Ray cluster"),
    "status": ("cluster", "show the state of submitted runs"),
    "logs": ("cluster", "print a submitted run's log"),
    "stop": ("cluster", "stop a submitted run; submitting it again resumes it"),
    "fetch": ("cluster", "copy a run from an object store into --out"),
}
"""Each command's module and purpose."""
_RUN = "a folder, a URL, a name under --out, or `latest`"


class _Parser(argparse.ArgumentParser):
    lists_keys = False

    def format_help(self) -> str:
        from .reference import key_help

        return super().format_help() + (key_help() if self.lists_keys else "")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> argparse.Namespace:
    if words and words[0] in COMMANDS:
        args = _command_parser(words[0]).parse_intermixed_args(words[1:])
        args.command = words[0]
        return args
    if words and not words[0].startswith("-"):
        hint = "Put `run` before it." if "=" in words[0] else suggest(words[0], COMMANDS)
        raise InputError(f"there is no command {words[0]}. {hint}")
    parser = _Parser(
        prog="triptych",
        usage="triptych COMMAND [ARGUMENT...]",
        description="Computational experiments: Hydra configs in, Ray workers, Parquet out.",
        epilog="commands:\n" + "\n".join(f"  {k:<9} {about}" for k, (_, about) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.lists_keys = True
    parser.add_argument("--version", action="version", version=f"triptych {VERSION}")
    parser.parse_args(words or ["--help"])
    parser.error("give a command")


def _command_parser(name: str) -> _Parser:
    parser = _Parser(prog=f"triptych {name}", description=COMMANDS[name][1], allow_abbrev=False)
    add = parser.add_argument
    if name in ("run", "submit"):
        parser.lists_keys = True
        add("overrides", nargs="*", metavar="KEY=VALUE", help="experiment=, job=, or a key below")
        add("-m", "--multirun", action="store_true", help="sweep a,b,c, range(a,b) or choice(a,b)")
        add("--cfg", choices=["job"], help="print the resolved config, and run nothing")
        add("--dry-run", action="store_true", help="list the points and which are stored")
    if name in ("run", "submit", "list"):
        add("--config-dir", metavar="DIR", help="a folder with your own experiment/ and job/ files")
    if name in ("show", "verify", "export"):
        add("run", nargs="?", default="latest", metavar="RUN", help=_RUN)
    if name in ("compare", "report"):
        add("runs", nargs="*", default=["latest"], metavar="RUN", help=_RUN)
    if name == "query":
        add("words", nargs="+", metavar="RUN... [SQL]", help=_RUN)
        add("--csv", action="store_true", help="print CSV")
        add("--json", action="store_true", help="print JSON")
    if name == "view":
        add("pattern", nargs="?", metavar="PATTERN", help="a pattern file, or a run to pick from")
    _add_picking(name, parser)
    _add_cluster(name, parser)
    if name in ("query", "report", "export", "view"):
        usual = "view.html" if name == "view" else None
        add("-o", "--output", metavar="FILE", default=usual, help="the file to write")
    if name not in ("run", "submit", "status", "logs", "stop"):
        add("--out", default="results", help="where runs are: a folder or a URL [results]")
    return parser


def _add_picking(name: str, parser: _Parser) -> None:
    add = parser.add_argument
    if name in ("show", "verify", "export", "view"):
        add("--point", type=_whole, metavar="K", help="only this point")
    if name == "show":
        add("--top", type=_whole, metavar="N", help="how many players, objects or grids [10]")
        add("--player", metavar="NAME", help="a player's record, by name or number")
        add("--match", type=_whole, metavar="M", help="a match of a run with job.history=true")
    if name in ("show", "export"):
        add("--season", type=_whole, metavar="S", help="which season, from 0 [0]")
    if name in ("export", "view"):
        add("--object", metavar="CODE", help="an object of the census")
        add("--soup", type=_whole, metavar="N", help="a soup as it started")
        add("--final", type=_whole, metavar="N", help="a soup as it ended (job.keep_final=true)")
        add("--rule", help="which rule")


def _add_cluster(name: str, parser: _Parser) -> None:
    add = parser.add_argument
    if name in ("submit", "status", "logs", "stop", "fetch"):
        about = "the cluster's dashboard, like http://127.0.0.1:8265"
        add("--address", metavar="URL", required=name != "fetch", help=about)
    if name in ("status", "logs", "stop", "fetch"):
        about = "a submission's id or run name [the latest]"
        add("submission", nargs="?", help=about + "; or a run's URL" * (name == "fetch"))
    if name == "submit":
        add("--detach", action="store_true", help="return at once instead of following the log")
        add("--install", action="store_true", help="install this machine's library versions there")
    if name == "logs":
        add("-f", "--follow", action="store_true", help="keep printing until the run ends")
    if name == "fetch":
        add("--overwrite", action="store_true", help="replace another run of the same name")


def _whole(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)
