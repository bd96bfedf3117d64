"""The git remote through which orders and work travel. Nothing outside one folder of its refs is ever written."""

import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

from clew.base.errors import ClewError
from clew.base.process import end_strays
from clew.base.process.guardian import MARKER
from clew.base.secrets import mask
from clew.base.text import one_line, slug
from clew.repo.git import Repo
from clew.repo.store import TRANSFER_REFS

_PAUSES = (1, 4, 15, 60)
"""Seconds to wait after each failure in a row."""
_LONGEST, _GRACE = 3600.0, 30.0
"""Seconds after which git is ended: in any case, and once its caller would give up. Only HTTP notices a stall."""
_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:(?P<login>[^/]*)@)?(?P<host>[^/]*)(?P<path>[^?#]*).*", re.I)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:]+):(?P<path>.*)")
# Without these, a transfer that has stalled is waited for without end.
_IMPATIENT = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}
_PUSH = ("push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
_MESSAGE = "message.json"


class Remote:
    """`url` may hold a credential, so it goes to git alone. `name` holds none, and is the same over SSH and HTTPS."""

    def __init__(self, url: str) -> None:
        if not url.strip() or url.startswith("-"):
            raise ClewError("--remote needs the URL of a git repository.")
        parts = _URL.fullmatch(url) or _SCP.fullmatch(url)
        if parts and re.fullmatch(r"[^\[]*:\d*[^\d].*", parts["host"]) and "@" in parts["path"]:
            raise ClewError("The password in --remote holds a slash.", "Write it as %2F, or use a credential helper.")
        self._login = (parts and parts.groupdict().get("login")) or ""
        self._transfers: set[str] = set()
        """The mark on the processes of each git command that is running."""
        if parts and not url.startswith("file://"):
            host = re.sub(r":\d+$", "", parts["host"].lower())
            self.url, self.name = url, f"{host}/{parts['path'].strip('/')}"
        else:
            self.url = self.name = os.path.abspath(os.path.expanduser(parts["path"] if parts else url))
        same = self.name.removesuffix(".git").rstrip("/")
        self.queue = f"clew-{slug(same.rpartition('/')[2], 30)}-{sha256(os.fsencode(same)).hexdigest()[:12]}"
        """Temporal's task queue. A worker polls no other, and so serves no other remote."""

    def check(self, repo: Repo) -> None:
        """Fail now, and not after an agent has been paid, if this machine may not push."""
        probe = write_message(repo, "Check the remote", {})
        self._run(repo, "push to", [*_PUSH, "--dry-run", self.url, f"{probe}:{TRANSFER_REFS}/check"], lambda: True)

    def push(self, repo: Repo, commit: str, ref: str, give_up: Callable[[], object]) -> None:
        self._run(repo, "push to", [*_PUSH, self.url, f"{commit}:{TRANSFER_REFS}/{ref}"], give_up)

    def fetch(self, repo: Repo, ref: str, give_up: Callable[[], object]) -> None:
        """Bring its objects. They are the caller's to put under a ref."""
        self._run(repo, "fetch from", [*_FETCH, self.url, f"{TRANSFER_REFS}/{ref}"], give_up)

    def refs(self, repo: Repo, folder: str, give_up: Callable[[], object]) -> dict[str, str]:
        """The commit of each ref in an attempt's folder."""
        listed = self._run(repo, "read", ["ls-remote", self.url, f"{TRANSFER_REFS}/{folder}/*"], give_up)
        pairs = (line.split("\t") for line in listed.splitlines())
        return {
            ref.removeprefix(f"{TRANSFER_REFS}/"): commit
            for commit, ref in pairs
            if ref.startswith(f"{TRANSFER_REFS}/{folder}/")
        }

    def delete(self, repo: Repo, refs: Iterable[str], give_up: Callable[[], object]) -> None:
        if gone := [f":{TRANSFER_REFS}/{ref}" for ref in refs]:
            self._run(repo, "delete refs from", [*_PUSH, self.url, *gone], give_up)

    def hang_up(self) -> None:
        """End the transfers that are under way. One that has stalled would outlive this process."""
        for family in list(self._transfers):
            end_strays(family)

    def _run(self, repo: Repo, verb: str, arguments: list[str], give_up: Callable[[], object]) -> str:
        pauses = iter(_PAUSES)
        while (done := self._transfer(repo, arguments, give_up)).returncode:
            said, again = done.stderr.decode(errors="replace"), time.monotonic() + next(pauses, 0)
            for_good = "rejected]" in said or "couldn't find remote ref" in said or again <= time.monotonic()
            while not (for_good or give_up()) and time.monotonic() < again:
                time.sleep(0.1)
            if for_good or give_up():
                cause = f"git cannot {verb} {self.name}: {one_line(self._without_login(said), 400)}"
                raise ClewError(cause, f"Check --remote, and that this machine may push to {TRANSFER_REFS}/ there.")
        return done.stdout.decode(errors="replace")

    def _transfer(
        self, repo: Repo, arguments: list[str], give_up: Callable[[], object]
    ) -> subprocess.CompletedProcess[bytes]:
        family, over, late = os.urandom(8).hex(), threading.Event(), threading.Event()

        def keep_time() -> None:
            end = time.monotonic() + _LONGEST
            while not over.wait(0.2):
                end = min(end, time.monotonic() + _GRACE) if give_up() else end
                if time.monotonic() > end:
                    late.set()
                    end_strays(family)

        self._transfers.add(family)
        threading.Thread(target=keep_time, daemon=True).start()
        try:
            done = repo.attempt(*arguments, env=_IMPATIENT | {MARKER: f"{family}/"})
        finally:
            over.set()
            self._transfers.discard(family)
        if late.is_set() or done.returncode < 0:
            done.stderr = b"it did not finish in time."
        return done

    def _without_login(self, text: str) -> str:
        """Git quotes the URL in several forms: decoded, without its password, or with a part of that."""
        text = text.replace(self.url, self.name)
        for secret in filter(None, self._login.split(":", 1)):
            text = text.replace(f"{secret}@", "").replace(f"{unquote(secret)}@", "")
        return mask(re.sub(r"(://)(?:[^\s/]*@)?([^\s?']*)(?:\?[^\s']*)?", r"\1\2", text))


def write_message(repo: Repo, subject: str, message: dict[str, Any], *parents: str) -> str:
    """A commit that holds only a message. Its parents go wherever it goes, and last as long."""
    blob = repo.git("hash-object", "-w", "--stdin", stdin=json.dumps(message).encode())
    tree = repo.git("mktree", stdin=f"100644 blob {blob}\t{_MESSAGE}\n".encode())
    links = [part for parent in dict.fromkeys(filter(None, parents)) for part in ("-p", parent)]
    return repo.git("commit-tree", "--no-gpg-sign", *links, "-m", subject, tree)


def read_message(repo: Repo, commit: str) -> Any:
    return json.loads(repo.raw("cat-file", "blob", f"{commit}:{_MESSAGE}"))


def order_ref(name: str, commit: str) -> str:
    return f"{name}/order-{commit}"


def work_ref(name: str, commit: str) -> str:
    """Named after its commit, so that no worker ever moves a ref."""
    return f"{name}/work-{commit}"
