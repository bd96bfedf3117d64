"""The board's routes. All are directly under the token, so that pages can link to each other without it."""

import re
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from clew.base import errors
from clew.base.errors import ClewError
from clew.base.text import slug
from clew.repo.git import Repo
from clew.report import html
from clew.report.model import clean
from clew.servers.board import actions, knowledge, plans
from clew.servers.board.guard import Guard
from clew.servers.board.pages import Board, NotFound, Page, Parameters

_HERE = Path(__file__).parent
_MAX_FORM_BYTES = 64_000
_STAMP = re.compile(r"<!--clew:[^<>]*-->")
_PAGES: dict[str, Callable[[Board, Parameters], Page]] = {
    "": plans.overview,
    "plan": plans.plan,
    "boxes": plans.boxes,
    "timeline": plans.timeline,
    "iteration": plans.iteration,
    "memory": knowledge.memory,
    "memory-file": knowledge.memory_file,
    "rules": knowledge.rules,
    "insights": knowledge.insights,
}
_ACTIONS: dict[str, Callable[[Board, Parameters], str]] = {
    "answer": actions.answer,
    "approve": actions.approve,
    "note": actions.note,
    "withdraw": actions.withdraw,
    "stop": actions.stop,
    "decide-rule": actions.decide_rule,
    "decide-insight": actions.decide_insight,
}
_FILES = {
    "style.css": (html.TEMPLATES, "text/css"),
    "board.css": (_HERE / "static", "text/css"),
    "board.js": (_HERE / "static", "text/javascript"),
    "icon.svg": (_HERE / "static", "image/svg+xml"),
}


class _Site:
    def __init__(self, repo: Repo) -> None:
        self._board = Board(repo)
        self._templates = html.environment(_HERE / "templates")
        self._templates.globals |= {"url": _url, "project": repo.root.name, "now": time.time}
        self._templates.filters["without_stamps"] = lambda text: _STAMP.sub("", text).rstrip()
        self._acting = threading.Lock()

    def warm_up(self) -> None:
        """Parse the plans and compile the templates before the first page is asked for."""
        for name in self._templates.list_templates(["html"]):
            self._templates.get_template(name)
        with suppress(ClewError, OSError):
            self._board.finder.entries()

    def page(self, show: Callable[[Board, Parameters], Page]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            return self._answer(lambda: self._render(show(self._board, _fields(request.scope["query_string"]))))

        return endpoint

    def action(self, act: Callable[[Board, Parameters], str]) -> Callable[[Request], Awaitable[Response]]:
        def perform(body: bytes) -> Response:
            if len(body) > _MAX_FORM_BYTES:
                raise ClewError("That is too long to send.", "Put the text in a file, and send the file's name.")
            fields = _fields(body)
            with self._acting:
                said = act(self._board, fields)
            back = _url("plan", path=fields["path"]) if "path" in fields else "./"
            return self._message("Done", said, 200, back)

        async def endpoint(request: Request) -> Response:
            body = b""
            try:
                async for chunk in request.stream():
                    if len(body := body + chunk) > _MAX_FORM_BYTES:
                        break
            except ClientDisconnect:
                return Response(status_code=400)
            return await run_in_threadpool(self._answer, lambda: perform(body))

        return endpoint

    def report(self, request: Request) -> Response:
        def download() -> Response:
            report = self._board.open(_fields(request.scope["query_string"])).report
            name = slug(report.plan.encode("ascii", "ignore").decode().removesuffix(".md"))
            disposition = f'attachment; filename="{name}-report.html"'
            return HTMLResponse(html.render(report), headers={"Content-Disposition": disposition})

        return self._answer(download)

    def _answer(self, make: Callable[[], Response]) -> Response:
        try:
            return make()
        except NotFound as error:
            return self._message("Not found", str(error), 404)
        except ClewError as error:
            return self._message("That did not work", str(error), 409)
        except OSError as error:
            return self._message("That did not work", errors.describe(error), 409)

    def _message(self, title: str, text: str, status: int, back: str = "./") -> Response:
        return self._render(Page("message.html", {"title": title, "text": clean(text), "back": back}), status)

    def _render(self, page: Page, status: int = 200) -> Response:
        return HTMLResponse(self._templates.get_template(page.template).render(page.values), status)


def application(repo: Repo, token: str) -> ASGIApp:
    site = _Site(repo)
    site.warm_up()
    routes = [
        *(Route(f"/{name}", site.page(show)) for name, show in _PAGES.items()),
        *(Route(f"/{name}", site.action(act), methods=["POST"]) for name, act in _ACTIONS.items()),
        *(Route(f"/{name}", _file(folder / name, kind)) for name, (folder, kind) in _FILES.items()),
        Route("/report", site.report),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)


def _file(path: Path, kind: str) -> Callable[[Request], Response]:
    content = path.read_bytes()
    return lambda request: Response(content, media_type=kind)


def _fields(encoded: bytes) -> Parameters:
    return Parameters(parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True, errors="surrogateescape"))


def _url(page: str, **fields: object) -> str:
    return f"{page}?{urlencode(fields, safe='/', errors='surrogateescape')}"
