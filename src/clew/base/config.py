"""Settings. Those in a project's `.clew/config.toml` override those in the user's config folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clew.base import ladder, named_agents, units
from clew.base.errors import ClewError
from clew.base.files import read_text, user_folder
from clew.base.named_agents import NamedAgent
from clew.base.options import Options
from clew.base.usage import Price

DEFAULT_TIMEOUT = 1800.0
PROJECT_FILE = ".clew/config.toml"
RUN_AGENT = "CLEW_RUN_AGENT"
"""The variable that passes a run's choice of agent on to a check that calls one, such as `clew memory handoff`."""


@dataclass(frozen=True)
class Config:
    """Every setting, with its default. A flag or a plan's field overrides the setting of the same name."""

    agent: str | None = None
    agent_cmd: str | None = None
    model: str | None = None
    effort: str | None = None
    reviewer: str | None = None
    fallback: str | None = None
    timeout: float | None = None
    reserve: float | None = None
    review: bool = False
    sandbox: bool = False
    allow_overage: bool = False
    keep_awake: bool = True
    commit_prefix: str = ""
    notify: tuple[str, ...] = ()
    notify_cmd: str | None = None
    prices: dict[str, Price] = field(default_factory=dict)
    """Token prices, by the name of a model or of an agent. A model's entry is tried first."""
    idle_timeout: float | None = None
    agents: dict[str, NamedAgent] = field(default_factory=dict)


def timeout_for(options: Options, settings: Config, planned: float | None = None) -> float:
    """Seconds for an agent or a command. A flag comes first, then the plan, then the settings."""
    return options.timeout or planned or settings.timeout or DEFAULT_TIMEOUT


def load(root: Path) -> Config:
    """The settings that apply in the project at `root`."""
    user, project = _read(user_folder("config") / "config.toml"), _read(root / PROJECT_FILE)
    if inherited := os.environ.get(RUN_AGENT):
        name, _, value = inherited.partition("=")
        project = {key: kept for key, kept in project.items() if key not in ("agent", "agent_cmd", "model")}
        project["agent" if name == "agent" else "agent_cmd"] = value
    if project.keys() & {"agent", "agent_cmd"}:
        # A project that picks its agent must not get the user's other agent, or that agent's model.
        user = {name: value for name, value in user.items() if name not in ("agent", "agent_cmd", "model")}
    tables = {name: user.get(name, {}) | project.get(name, {}) for name in ("prices", "agents")}
    return Config(**user | project | tables)


def agent_names(folder: Path, on_fault: Callable[[ClewError], object] = lambda _: None) -> list[str]:
    """The agents that can be named in the project around `folder`. With faulty settings, only the built-in ones."""
    folders, named = (folder.absolute(), *folder.absolute().parents), {}
    try:
        named = load(next((each for each in folders if (each / ".git").exists()), folder)).agents
    except ClewError as error:
        on_fault(error)
    except OSError:
        pass
    return list(dict.fromkeys([*named_agents.BUILT_IN, *named]))


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    import tomllib

    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ClewError(f"{path}: this is not valid TOML: {error}.") from None
    return {name.replace("-", "_"): _setting(path, name.replace("-", "_"), value) for name, value in table.items()}


def _setting(path: Path, name: str, value: object) -> object:
    if name == "agents":
        return named_agents.read(path, value)
    if name not in _SETTINGS:
        from difflib import get_close_matches

        near = get_close_matches(name, known := [*_SETTINGS, "agents"], n=1)
        fix = f"Did you mean `{near[0]}`?" if near else f"The settings are: {', '.join(known)}."
        raise ClewError(f"{path}: there is no setting called `{name}`.", fix)
    convert, wanted = _SETTINGS[name]
    if (converted := convert(value)) is None:
        raise ClewError(f"{path}: `{name}` must be {wanted}.")
    return converted


def _texts(value: object) -> tuple[str, ...] | None:
    items = value if isinstance(value, list) else [value]
    return tuple(map(str, items)) if all(isinstance(item, str) for item in items) else None


def _prices(value: object) -> dict[str, Price] | None:
    if not isinstance(value, dict):
        return None
    prices = {}
    for name, rates in value.items():
        if not isinstance(rates, dict) or not {"input", "output"} <= rates.keys() <= set(Price._fields):
            return None
        if not all(isinstance(rate, int | float) and rate >= 0 for rate in rates.values()):
            return None
        prices[name] = Price(**{"cached": rates["input"]} | rates)
    return prices


_Converter = tuple[Callable[[object], object], str]
"""A function that converts a setting's value, or returns None for a bad one, and a description of good values."""
_TEXT: _Converter = (lambda value: value if isinstance(value, str) else None, "text in quotes")
_SWITCH: _Converter = (lambda value: value if isinstance(value, bool) else None, "true or false")
_DURATION: _Converter = (lambda value: units.parse_duration(str(value)), 'a length of time, such as "30m"')
_SETTINGS: dict[str, _Converter] = {
    **dict.fromkeys(("agent", "agent_cmd", "model", "reviewer", "fallback", "commit_prefix", "notify_cmd"), _TEXT),
    **dict.fromkeys(("review", "sandbox", "allow_overage", "keep_awake"), _SWITCH),
    "effort": (lambda value: ladder.read_efforts(str(value)), '"low", "medium", "high" or "max", or "low, high"'),
    **dict.fromkeys(("timeout", "idle_timeout"), _DURATION),
    "reserve": (lambda value: units.parse_share(str(value)), 'a share, such as "20%"'),
    "notify": (_texts, "a list of Apprise URLs"),
    "prices": (_prices, "dollars for a million tokens, such as `prices.codex = {input = 1.25, output = 10}`"),
}
