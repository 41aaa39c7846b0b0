"""`triptych board`, which serves the board on 127.0.0.1."""

import argparse
import contextlib
import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

import uvicorn

from ..analysis.view_loader import Views
from ..base.errors import InputError
from ..base.location import Location, reason
from ..base.text import say
from ..board.server import Board

_USUAL_PORT = 8642


def board_command(args: argparse.Namespace) -> None:
    """Serve the board until it is interrupted, and print its address."""
    if (out := Location.parse(args.home)).is_file():
        raise InputError(f"--out {out} is a file. Name the folder that holds the runs.")
    with _listening(args.port) as listener, tempfile.TemporaryDirectory() as private:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        board = Board(out, Views(args.config_dir), token, port)
        threading.Thread(target=board.index.rows, daemon=True).start()
        print(address := f"http://127.0.0.1:{port}/?token={token}", flush=True)
        say(
            f"That is the board of {out}. Ctrl-C ends it. From another machine, first run there: "
            f"ssh -N -L {port}:127.0.0.1:{port} {socket.gethostname()}"
        )
        has_a_screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
        if has_a_screen and sys.stdout.isatty() and not args.no_browser:
            # Other users can read a browser's arguments, so the token goes in a private file.
            (page := Path(private, "board.html")).write_text(
                f'<meta http-equiv="refresh" content="0;url={address}">'
            )
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        options = {"log_level": "error", "lifespan": "off", "timeout_graceful_shutdown": 1}
        config = uvicorn.Config(board.application(), proxy_headers=False, **options)  # type: ignore[arg-type]
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(0)
        cause = reason(error) if isinstance(error, OSError) else "there is no such port"
        raise InputError(f"cannot listen on --port {port}: {cause}. Choose another.") from None
