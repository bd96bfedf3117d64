"""What stands between machines in real use: TLS in front of Temporal, and git over a network. All on 127.0.0.1."""

import asyncio
import base64
import contextlib
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "taste0oats1ice2cassette"
_SHORT_CODES = "012aceiost"
"""HTTP/2 compresses each of these characters to its position here, in five bits (RFC 7541, appendix B)."""
_PREFACE, _HEADERS, _SETTINGS = 24, 1, 4


def make_certificates(folder):
    """`ca`, and `server` and `client` signed by it, each as NAME.pem and NAME.key."""
    leaf = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, more in [("ca", []), ("server", [*leaf, "-addext", "subjectAltName=IP:127.0.0.1"]), ("client", leaf)]:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        line = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more]
        subprocess.run(line, cwd=folder, check=True, capture_output=True)


class TlsProxy:
    """Ends TLS, and lets a connection through if it has a client certificate (`mutual`) or else `API_KEY`."""

    def __init__(self, upstream, folder, *, mutual):
        self._upstream, self._mutual, self._revoked, self._open = upstream.split(":"), mutual, False, []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem", folder / "server.key")
        context.load_verify_locations(folder / "ca.pem")
        context.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
        context.set_alpn_protocols(["h2"])
        runner, self._closed = asyncio.Runner(loop_factory=asyncio.new_event_loop), asyncio.Event()
        server = runner.run(asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=context))
        self.address, self._loop = f"127.0.0.1:{server.sockets[0].getsockname()[1]}", runner.get_loop()

        def run():
            with runner, contextlib.closing(server):
                runner.run(self._closed.wait())

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def revoke(self):
        """Hang up on all clients, and from now on refuse even the right credentials."""

        async def hang_up():
            self._revoked = True
            for writer in self._open:
                writer.transport.abort()

        asyncio.run_coroutine_threadsafe(hang_up(), self._loop).result()

    def close(self):
        self.revoke()
        self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()

    async def _serve(self, reader, writer):
        self._open.append(writer)
        with contextlib.suppress(OSError, EOFError, asyncio.CancelledError), contextlib.closing(writer):
            sent = await reader.readexactly(_PREFACE)
            while (frame := await _read_frame(reader))[3] != _HEADERS:
                sent += frame
            if self._revoked or not (self._mutual or _holds_key(frame)):
                await _refuse(frame, reader, writer)
            their_reader, their_writer = await asyncio.open_connection(*self._upstream)
            their_writer.write(sent + frame)
            await asyncio.gather(_copy(reader, their_writer), _copy(their_reader, writer))


def _holds_key(frame):
    compressed = "".join(f"{_SHORT_CODES.index(character):05b}" for character in API_KEY)
    return API_KEY.encode() in frame or compressed in "".join(f"{byte:08b}" for byte in frame)


async def _read_frame(reader):
    head = await reader.readexactly(9)
    return head + await reader.readexactly(int.from_bytes(head[:3]))


async def _refuse(frame, reader, writer):
    """Answer each request with gRPC's UNAUTHENTICATED, until the client hangs up."""
    fields = {":status": "200", "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "Bad%20key"}
    answer = "".join(f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in fields.items()).encode()
    writer.write(b"".join(bytes([0, 0, 0, _SETTINGS, acknowledges, 0, 0, 0, 0]) for acknowledges in (0, 1)))
    while True:
        if frame[3] == _HEADERS:
            writer.write(len(answer).to_bytes(3) + bytes([_HEADERS, 5]) + frame[5:9] + answer)  # 5 ends the stream.
        frame = await _read_frame(reader)


async def _copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(65_536):
            writer.write(chunk)
            await writer.drain()


@contextlib.contextmanager
def _serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def git_daemon(w):
    """Serves the repositories in `w.side` at git://. Once a file `stall` is there, it never answers."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            if (w.side / "stall").exists():
                server.stalled.append(self)
                self.rfile.read()
                server.stalled.remove(self)
                return
            line = ["git", "daemon", "--inetd", "--export-all", "--enable=receive-pack", f"--base-path={w.side}"]
            subprocess.run([*line, "--log-destination=none"], stdin=self.request, stdout=self.request, env=w.env)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.url, server.stalled = f"git://127.0.0.1:{server.server_address[1]}", []
    return _serving(server)


def git_http(w, login):
    """The same over HTTP, for whoever has this `user:password`. `sent` counts the bytes of its answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.wfile.write(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic\r\n\r\n")
                return
            path, _, query = self.path.partition("?")
            env = w.env | {"GIT_PROJECT_ROOT": str(w.side), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me"}
            env |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
            env |= {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()}
            env["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
            answer = subprocess.run(["git", "http-backend"], input=request, env=env, capture_output=True).stdout
            server.sent += len(answer)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

        do_GET = do_POST

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.host, server.sent = f"127.0.0.1:{server.server_port}", 0
    return _serving(server)
