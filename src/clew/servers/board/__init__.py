"""The board: a local page for every plan. It keeps no state, and acts only through the functions that the CLI uses."""

import contextlib
import os
import secrets
import socket
from collections.abc import Callable

from clew.base.errors import ClewError, missing_extra
from clew.repo.git import Repo

HOST = "127.0.0.1"


def serve(repo: Repo, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address, with its token, once that can be opened."""
    try:
        import starlette  # noqa: F401
        import uvicorn
    except ImportError:
        raise missing_extra("The board", "board") from None
    from clew.servers.board.app import application

    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = f"The board cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        raise ClewError(cause, "Choose another port, or leave out --port.") from None
    token = secrets.token_urlsafe(24)
    with listener, contextlib.suppress(KeyboardInterrupt):
        config = uvicorn.Config(
            application(repo, token),
            log_level="warning",
            access_log=False,  # Every path holds the token.
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="off",
        )
        announce(f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
        uvicorn.Server(config).run([listener])
