"""One call of an agent, from its start to its reply. Waiting and retrying are the caller's business."""

import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from clew.agents.agent import Agent
from clew.agents.model import Activity, Reply, Request
from clew.agents.report import parse_report, safe
from clew.agents.stream import MAX_TEXT
from clew.agents.watch import Watch
from clew.errors import BLOCKED, UNAVAILABLE, ClewError
from clew.process import Guardian
from clew.text import one_line, tail


def _ignore(_: Activity) -> None:
    pass


def call(
    agent: Agent,
    request: Request,
    guardian: Guardian,
    *,
    on_activity: Callable[[Activity], None] = _ignore,
    should_stop: Callable[[], bool] = bool,
) -> Reply:
    if request.access not in ("read", "workspace", "full"):
        raise ClewError(f"There is no access called `{request.access}`.", "Use read, workspace or full.")
    if request.session is not None and not agent.resumes:
        raise ClewError(f"clew cannot resume a session of {agent.label}.", "Use --agent claude.")
    for folder in agent.folders():
        if not folder.suffix:
            with suppress(OSError):
                folder.mkdir(0o700, parents=True)  # Inside a sandbox, the CLI could not make it.
    with tempfile.TemporaryDirectory(prefix="clew-agent-", ignore_cleanup_errors=True) as scratch, ExitStack() as after:
        launch, stream = agent.launch(request, Path(scratch)), agent.stream(Path(scratch))
        after.callback(launch.tidy)
        watch = Watch(stream, request, launch.argv, on_activity, should_stop)
        ended = guardian.run(
            launch.argv,
            cwd=request.cwd,
            timeout=math.inf,  # The watch keeps the time, so that it can interrupt first.
            stdout=stream.stdout,
            stderr=stream.stderr,
            stdin=(request.prompt if launch.stdin is None else launch.stdin).encode(errors="replace"),
            env={**launch.env, **request.env, **watch.marker, "CLEW_ROLE": request.role},
            writable=[*agent.folders(), Path(scratch)],
            should_stop=watch.tick,
        )
        stream.poll()
    stream.finish(None if ended.stopped else ended.code)
    watch.tell()
    ending, detail, outage = watch.outcome()
    if ending != "finished":
        stream.transcript.write(f"\n[{outage.kind if outage else ending}] {_brief(detail)}\n".encode())
    text = tail(safe(stream.text()), MAX_TEXT)
    return Reply(
        text=text,
        report=parse_report(text),
        usage=watch.usage(),
        ending=ending,
        detail=_brief(detail),
        exit_code=ended.code,
        seconds=ended.seconds,
        transcript=safe(stream.transcript.text()),
        outage=outage and outage._replace(message=_brief(outage.message)),
        quota=stream.quota,
        peak_context=stream.peak_context,
        session_id=stream.session_id,
    )


def ask(
    agent: Agent,
    prompt: str,
    *,
    role: str,
    cwd: Path,
    access: str = "read",
    model: str | None = None,
    timeout: float = 1800.0,
    on_activity: Callable[[Activity], None] = _ignore,
) -> Reply:
    """A call for a job outside the loop, which either finishes or raises."""
    with Guardian() as guardian:
        request = Request(prompt, role, cwd, access=access, model=model, timeout=timeout)
        reply = call(agent, request, guardian, on_activity=on_activity)
    if reply.outage:
        cause = f"The agent ({agent.label}) is not available: {reply.outage.message}"
        raise ClewError(cause, agent.remedy(reply.outage), exit_code=UNAVAILABLE)
    if reply.ending != "finished":
        raise ClewError(f"The agent ({agent.label}) did not finish: {reply.detail}", exit_code=BLOCKED)
    return reply


def _brief(text: str) -> str:
    """One line. Of a long complaint, the start names the failure and the end usually names its cause."""
    flat = one_line(safe(text), 10_000)
    return flat if len(flat) <= 400 else f"{flat[:170].rstrip()} … {flat[-220:].lstrip()}"
