"""The board's web application: its addresses, and who may read them."""

import contextlib
import mimetypes
import secrets
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from ..analysis import page
from ..analysis.view_loader import Views
from ..base.errors import InputError, TriptychError
from ..base.location import Location
from ..runs.file_names import ARTIFACTS, REPORT
from ..runtime.tracebacks import describe, encodable
from ..views.pages import render
from .run_index import RunIndex
from .run_pages import Rendered, RunPages

_FOR_PAGES = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'; "
    "form-action 'self'; base-uri 'none'"
)
_FOR_FILES = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
"""A task's HTML or SVG can run no script, and load nothing."""
_ANSWER_SECONDS = 0.3


class Board:
    """The pages of one `out`, for the holder of one token."""

    def __init__(self, out: Location, views: Views, token: str, port: int) -> None:
        self._out, self._token = out, token
        self._cookie = f"triptych-{port}"  # a browser shares its cookies between ports
        self.index, self._pages = RunIndex(out), RunPages(out, views)

    def application(self) -> Starlette:
        """Return the application, which answers only GET and HEAD."""
        routes: dict[str, Callable[[Request], Response]] = {
            "/": self._list,
            "/rows": lambda request: JSONResponse(self.index.rows()),
            "/answers": self._answers,
            "/compare": self._comparison,
            "/libraries/{name}": _library,
            f"/runs/{{name}}/{REPORT}": self._run,
            f"/runs/{{name}}/{ARTIFACTS}/{{path:path}}": self._file,
        }
        return Starlette(
            routes=[Route(path, _explained(answer)) for path, answer in routes.items()],
            middleware=[
                Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
                Middleware(BaseHTTPMiddleware, dispatch=self._admit),
            ],
        )

    async def _admit(
        self, request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Refuse a request without the token. One in the address is moved to a cookie."""
        typed = request.query_params.get("token")
        given = typed or request.cookies.get(self._cookie, "")
        if not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return PlainTextResponse("Open the address that `triptych board` printed.", 403)
        if typed:
            response: Response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        else:
            response = await answer(request)
        response.headers.setdefault("Content-Security-Policy", _FOR_PAGES)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers.update(
            {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}
        )
        return response

    def _list(self, request: Request) -> Response:
        rows, shared = (
            self.index.rows(may_recheck=False),
            Path(page.__file__).with_name("filter.js"),
        )
        template = Path(__file__).with_name("runs.html")
        return HTMLResponse(
            encodable(
                render(template, title=f"Runs in {self._out}", rows=rows, filter=shared.read_text())
            )
        )

    def _answers(self, request: Request) -> Response:
        """Return the answers of as many of the named runs as can be found in a moment."""
        found, due = {}, time.monotonic() + _ANSWER_SECONDS
        for name in request.query_params.getlist("run"):
            found[name] = ""
            with contextlib.suppress(Exception):  # the run's own page says what is wrong
                found[name] = encodable(self._pages.answer(name))
            if time.monotonic() > due:
                break
        return JSONResponse(found)

    def _run(self, request: Request) -> Response:
        point = request.query_params.get("point")
        if point is not None and not (point.isascii() and point.isdigit() and len(point) < 10):
            raise InputError("point must be a whole number.")
        name = request.path_params["name"]
        return _unless_known(
            request, self._pages.of_run(name, None if point is None else int(point))
        )

    def _comparison(self, request: Request) -> Response:
        return _unless_known(
            request, self._pages.of_comparison(request.query_params.getlist("run"))
        )

    def _file(self, request: Request) -> Response:
        file = self._pages.file(
            request.path_params["name"], f"{ARTIFACTS}/{request.path_params['path']}"
        )
        kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
        options: dict[str, Any] = {
            "media_type": kind,
            "headers": {"Content-Security-Policy": _FOR_FILES},
        }
        return (
            FileResponse(file.path, **options)
            if file.is_local and file.is_file()
            else Response(file.read(), **options)
        )


def _library(request: Request) -> Response:
    if (name := request.path_params["name"]) not in page.LIBRARIES:
        raise InputError("there is no such library.")
    return FileResponse(page.library(name), headers={"Cache-Control": "private, max-age=3600"})


def _unless_known(request: Request, rendered: Rendered) -> Response:
    if request.headers.get("X-Stamp") == rendered.stamp:
        return Response(status_code=204)
    return HTMLResponse(rendered.html, headers={"X-Stamp": rendered.stamp})


def _explained(answer: Callable[[Request], Response]) -> Callable[[Request], Response]:
    def with_a_message(request: Request) -> Response:
        try:
            return answer(request)
        except TriptychError as error:
            return PlainTextResponse(encodable(f"error: {error}"), 404)
        except Exception as error:
            return PlainTextResponse(encodable(f"This cannot be shown: {describe(error)}"), 500)

    return with_a_message
