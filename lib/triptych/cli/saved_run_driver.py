"""The driver of a run that is given as a folder: on a cluster's head, or for `rerun`."""

import json
import os
import shutil
import socket
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from ..base.errors import RunError
from .main import exit_status


def drive() -> None:
    """Compute the request that is saved in the working folder.

    With an argument it is a rerun, which reads its settings and secrets from that descriptor.
    """
    try:
        from ..api import compute, for_a_cluster
        from ..cluster.ray_queue import join_inputs
        from ..config.request import Request
        from ..config.request_file import read_request
        from ..config.study import Study
        from ..config.validation import validate
        from ..jobspec.session import session
        from ..secrecy.markers import with_secrets
        from .run_command import run_and_summarise
    except ImportError as error:
        raise RunError(
            f"the head node {socket.gethostname()} lacks {error.name or error}. "
            "Install it there, or use `triptych submit --install`."
        ) from None
    if sys.argv[1:]:
        with os.fdopen(int(sys.argv[1])) as pipe:
            asked = json.load(pipe)
        with session():
            request = read_request(Path.cwd(), asked["secrets"])
            assert isinstance(request, Request)
            placement = replace(request.placement, substitutes=asked["pythons"], is_for_ray=False)
            settings = request.settings | asked["settings"]
            sweep = validate(replace(request, settings=settings, placement=placement))
            if point := with_secrets(asked["point"], asked["secrets"]):
                sweep = validate(sweep.request_for(*point))
            with compute(sweep):
                return
    # Ray unpacks its own copy again when the first worker starts, from under this process.
    with tempfile.TemporaryDirectory() as own, session():
        os.chdir(shutil.copytree(Path.cwd(), own, dirs_exist_ok=True))
        join_inputs()
        with for_a_cluster():
            work = read_request(Path.cwd(), {})
            run_and_summarise(work if isinstance(work, Study) else validate(work))


if __name__ == "__main__":
    sys.exit(exit_status(drive, "run"))
