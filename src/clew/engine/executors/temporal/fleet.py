"""What the coordinator knows about its workers, so that it can say why nothing moves, or that nothing ever will."""

import threading
import time

from clew.base import units
from clew.base.events import Events
from clew.base.stopping import Halt
from clew.engine.executors.temporal.messages import Heartbeat, Refusal
from clew.engine.executors.temporal.remote import Remote
from clew.engine.executors.temporal.server import Server

_QUIET = 5.0
"""Seconds for which attempts may wait, with no worker on any of them, before that is news."""
_REMIND_EVERY = 600.0


class Fleet:
    """Shared by all remote attempts of a run."""

    def __init__(self, server: Server, address: str, remote: Remote, emit: Events) -> None:
        self._server, self._address, self._remote, self._emit = server, address, remote, emit
        self._lock = threading.Lock()
        self._refusals: dict[str, Refusal] = {}
        self._said: dict[str, float] = {}
        self._moved = self._asked = time.monotonic()
        self._hopeless: Halt | None = None

    def stir(self) -> None:
        """Something has happened that gives the workers a moment to answer."""
        self._moved = time.monotonic()

    def saw(self, beat: Heartbeat) -> None:
        """A worker that has refused before is no sign of progress for as long as it is only setting up again."""
        if beat.working or beat.worker not in self._refusals:
            self.stir()

    def served(self, worker: str, rest_until: float) -> None:
        self._refusals.pop(worker, None)
        if rest_until > time.time():
            self._refusals[worker] = Refusal("The rest of its quota is kept in reserve.", until=rest_until)
            self._emit("notice", f"The worker {worker} keeps the rest of its quota in reserve, and takes no more.")

    def refused(self, worker: str, action: str, refusal: Refusal) -> None:
        earlier, self._refusals[worker] = self._refusals.get(worker), refusal
        if not earlier or earlier.reason != refusal.reason:
            self._emit("warning", f"The worker {worker} gave {action} back, which costs no attempt. {refusal.reason}")

    def out_of_reach(self, why: str) -> None:
        self.stir()
        if self._is_news("server"):
            self._emit("warning", f"The Temporal server at {self._address} cannot be reached ({why}). Trying again.")

    def check(self) -> Halt | None:
        """Say so if no worker is taking attempts. Gives a reason to end the run if none is able to."""
        with self._lock:
            now = time.monotonic()
            if now - self._moved < _QUIET:
                self._said.pop("idle", None)
            elif not self._hopeless and now - self._asked > _QUIET / 2:
                self._asked = now
                self._explain(dict(self._refusals))
            return self._hopeless

    def _explain(self, refusals: dict[str, Refusal]) -> None:
        back = min((one.until for one in refusals.values() if not one.signal and one.until > time.time()), default=0)
        unable = {worker: one for worker, one in refusals.items() if one.signal}
        if unable and not back and self._server.pollers() <= refusals.keys():
            worker, last = unable.popitem()
            self._hopeless = Halt(last.signal, f"No worker is able to work. On {worker}: {last.reason}")
        elif not self._is_news("idle"):
            return
        elif back:
            clock = time.strftime("%H:%M:%S", time.localtime(back))
            text = f"No worker's agent is available. Waiting {units.duration(back - time.time())}, until {clock}."
            self._emit("waiting", text, until=back)
        else:
            start = f"To start one: clew worker --temporal {self._address} --remote GIT_URL"
            self._emit("warning", f"No worker is asking for attempts at {self._remote.name}. Waiting for one. {start}")

    def _is_news(self, topic: str) -> bool:
        now = time.monotonic()
        if news := topic not in self._said or now - self._said[topic] > _REMIND_EVERY:
            self._said[topic] = now
        return news
