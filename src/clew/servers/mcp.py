"""The tools that `clew mcp` offers. Each does what the command of the same name does."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from clew.base.errors import ClewError, describe
from clew.base.secrets import mask
from clew.memory import Memory, find_root
from clew.memory.kinds import KINDS

if TYPE_CHECKING:
    from clew.base.events import Event
    from clew.engine.jobs.plan.ending import Outcome

_Plan = Annotated[str, Field(description="The plan's path.")]
_INSTRUCTIONS = (
    "This project's memory. Call `brief` before you start unless a briefing was shown, `search` before you decide "
    "something that may have come up before, and `add` for what the next agent will need."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def build(folder: Path) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer("clew", instructions=_INSTRUCTIONS, version=version("clew"), log_level="WARNING")

    @server.tool(annotations=_READS, structured_output=False)
    def brief(
        task: Annotated[str, Field(description="What you are about to do. Older notes that match are added.")] = "",
        budget: Annotated[int, Field(description="The maximum number of tokens to return.", ge=1)] = 4_000,
    ) -> str:
        """What a fresh agent should know of this project: constraints, blockers, state, decisions, recent work."""
        with _as_tool_errors():
            return Memory(find_root(folder)).brief(task, budget=budget)

    @server.tool(annotations=_ADDS, structured_output=False)
    def add(
        kind: Annotated[str, Field(json_schema_extra={"enum": list(KINDS)})],
        text: Annotated[str, Field(description="One sentence that stands alone. No secret, transcript or code.")],
        replaces: Annotated[str, Field(description="Words from an older entry that this one replaces.")] = "",
    ) -> str:
        """Remember one thing for later sessions. It is dated, and saved in the file for its kind."""
        from clew.engine.steering.remembering import remember

        with _as_tool_errors():
            return remember(Memory(find_root(folder)), text, kind, replaces or None)

    @server.tool(annotations=_READS)
    def search(query: str, limit: Annotated[int, Field(ge=1, le=50)] = 5) -> list[dict[str, Any]]:
        """Search all notes, logs and archives. Returns entries and passages, best first and retired ones last."""
        with _as_tool_errors():
            return [hit.to_json() for hit in Memory(find_root(folder)).search(query, limit)]

    _add_plan_tools(server, folder)
    return server


def _add_plan_tools(server: MCPServer[Any], folder: Path) -> None:
    """The engine is imported on first use, because a client gives a server only seconds to start."""

    @server.tool(annotations=_READS)
    def status(plan: _Plan = "PRD.md") -> dict[str, Any]:
        """Where a plan stands: its signal, blockers, actions and criteria. Changes nothing."""
        from clew.engine.jobs.plan.read_plan import view
        from clew.engine.jobs.plan.status import status_of

        with _as_tool_errors():
            return status_of(view(folder / plan).plan).to_json()

    @server.tool(name="next", structured_output=False)
    def next_action(plan: _Plan = "PRD.md") -> str:
        """Start a plan's next action: returns its prompt, or why there is none. Do the work, then call `done`."""
        from clew.base.events import Events
        from clew.base.options import Options
        from clew.engine.executors.by_hand import next_prompt

        events: list[Event] = []
        with _as_tool_errors():
            found = next_prompt(folder / plan, Options(), Events(events.append))
        return found if isinstance(found, str) else _describe_outcome(events, found)

    @server.tool(structured_output=False)
    def done(report: Annotated[str, Field(description="The report's lines, from `Result:` on.")] = "") -> str:
        """Have the action from `next` checked and committed. Work that fails is saved, and `next` restores it."""
        from clew.base.events import Events
        from clew.base.options import Options
        from clew.engine.executors.by_hand import finish

        events: list[Event] = []
        with _as_tool_errors():
            return _describe_outcome(events, finish(folder, report, Options(), Events(events.append)))


def _describe_outcome(events: "list[Event]", outcome: "Outcome") -> str:
    """What happened, ending with the signal as the commands do."""
    from clew.repo.journal import outcome_in_words

    lines = []
    for event in events:
        if event.event == "result":
            verdict = outcome_in_words(event.data["result"], event.data.get("evidence"), event.data.get("proved_by"))
            lines.append(f"{event.data['action']}: {verdict}. {event.text}".strip())
        elif event.event in ("notice", "warning", "review"):
            lines.append(event.text)
    return mask("\n".join([*lines, outcome.reason, outcome.signal]))


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """Convert errors to ToolError, the only type whose text the SDK shows to the model."""
    try:
        yield
    except ClewError as error:
        raise ToolError(mask(str(error))) from None
    except OSError as error:
        raise ToolError(describe(error)) from None
