"""The view of a run on a terminal: past events scroll up, and current work stays at the bottom."""

import time
from dataclasses import dataclass, field

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from clew.base import units
from clew.base.events import Event
from clew.base.usage import Usage
from clew.cli.views.events import EventFormatter
from clew.engine.observers.live import silence

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


@dataclass
class _ActiveAgent:
    """An agent that is working or reviewing now."""

    text: str
    doing: str = "working"
    usage: Usage = field(default_factory=Usage)
    began: float = field(default_factory=time.monotonic)
    heard: float = field(default_factory=time.monotonic)
    """When it last did something that shows."""


class LiveView:
    """A listener for a run's events, which keeps the terminal up to date."""

    def __init__(self, formatter: EventFormatter) -> None:
        self._formatter = formatter
        self._agents: dict[str, _ActiveAgent] = {}
        self._done = self._total = 0
        self._phase = self._checking = ""
        self._wait_ends = 0.0
        self._spent = Usage()
        self._began = time.monotonic()
        self._live = Live(
            console=Console(highlight=False), get_renderable=self._render, refresh_per_second=8, transient=True
        )

    def __call__(self, event: Event) -> None:
        self._update(event)
        if event.event == "started":
            self._live.start()
        elif event.event == "finished":
            self.close()
        for line in self._formatter.lines(event):
            # The summary has commands to copy, which a line break would spoil.
            self._live.console.print(Text.assemble(*line), soft_wrap=event.event == "finished")

    def close(self) -> None:
        self._live.stop()

    def _update(self, event: Event) -> None:
        data = event.data
        self._done, self._total = data.get("done", self._done), data.get("total", self._total)
        match event.event:
            case "iteration":
                self._agents[data["action"]], self._phase = _ActiveAgent(event.text), data["phase"]
            case "activity":
                agent = self._agents.setdefault(data["action"], _ActiveAgent("reviewing"))
                agent.doing, agent.usage = event.text, Usage(data["tokens"], cost_usd=data["cost_usd"])
                agent.heard = time.monotonic()
            case "checking" | "check":
                self._checking = event.text if event.event == "checking" else ""
            case "waiting":
                self._wait_ends = data["until"]
            case "review" if data["action"] in self._agents and self._agents[data["action"]].text == "reviewing":
                del self._agents[data["action"]]
            case "result":
                self._agents.pop(data["action"], None)
                self._spent = Usage(data["tokens"], cost_usd=data["cost_usd"]) if "tokens" in data else self._spent

    def _render(self) -> RenderableType:
        now, spent = time.monotonic(), self._spent
        spin = Text(_SPINNER[int(now * 8) % len(_SPINNER)], "cyan")
        rows = Table.grid(padding=(0, 1), expand=True)
        rows.add_column(no_wrap=True)
        rows.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        rows.add_column(justify="right", no_wrap=True)
        for action, agent in list(self._agents.items()):
            spent = spent.plus(agent.usage)
            rows.add_row(
                spin,
                Text.assemble((f"{action} ", "cyan"), agent.text),
                Text(units.duration(now - agent.began), "dim"),
            )
            # While a check runs or an outage is waited out, that row explains the silence.
            is_excused = len(self._agents) == 1 and (self._checking or self._wait_ends > time.time())
            rows.add_row("", Text(agent.doing, "dim"), Text("" if is_excused else silence(now - agent.heard), "yellow"))
        if self._checking:
            rows.add_row(spin, Text.assemble(("checking ", "dim"), self._checking), "")
        if (left := self._wait_ends - time.time()) > 0:
            rows.add_row(spin, Text(f"waiting for the agent: {units.duration(left)} to go", "yellow"), "")
        bar = Table.grid(padding=(0, 2))
        totals = " · ".join(filter(None, (units.duration(now - self._began), spent.describe(), self._phase)))
        progress = f"{self._done}/{self._total}  " if self._total else ""
        figures = Text.assemble((progress, "bold"), (totals, "dim"))
        figures.no_wrap, figures.overflow = True, "ellipsis"
        bar.add_row(ProgressBar(self._total or None, self._done, width=24, complete_style="green"), figures)
        return Group("", rows, bar)
