"""Prints, as JSON, what the clew on this interpreter's path offers: `probe.py commands` or `probe.py python`.

It is a program of its own so that the same code can look at a release and at today's clew.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import runpy
import sys

import click

import clew

SAMPLES = ("0", "3", "100", "256", "1.5", "$5", "2M", "90s", "1h30m", "7d", "07:30", "20%")


def commands():
    """Asks each command for its help, and reads the structure from click, since the sentences may change."""
    shown = []
    click.Context.get_help = lambda context: shown.append(context) or ""
    # A lone `--help` is answered without click, so the top level is asked twice over.
    found, waiting = {}, [[]]
    while waiting:
        words = waiting.pop(0)
        assert _exit_code([*words, "--help", "--help"]) == 0, words
        context = shown.pop()
        found[" ".join(["clew", *words])] = _command(context, words)
        if isinstance(context.command, click.Group):
            waiting += [[*words, name] for name in context.command.list_commands(context)]
    return found


def _exit_code(arguments):
    sys.argv = ["clew", *arguments]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            runpy.run_module("clew", run_name="__main__")
    except SystemExit as ending:
        return ending.code or 0
    return 0


def _command(context, words):
    parameters = context.command.get_params(context)
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    found = {f"argument {number}": _parameter(each, context) for number, each in enumerate(arguments, 1)}
    for option in (each for each in parameters if isinstance(each, click.Option)):
        for flag in (*option.opts, *option.secondary_opts):
            given = [flag] if option.is_flag else [flag, "3"]
            # Help is printed once the line has been parsed, and before any value is converted or anything is run.
            if _exit_code([*words, *given, "--help"]) == 0 and flag != "--help":
                found[flag] = _parameter(option, context)
    found["required"] = sum(each.required for each in parameters)
    if isinstance(context.command, click.Group):
        found["runs alone"] = context.command.invoke_without_command
    return found


def _parameter(parameter, context):
    info = parameter.to_info_dict()
    if info.get("is_flag"):
        return {"values": 0, "default": info["default"] or False}
    found = {"values": "many" if parameter.nargs < 0 else parameter.nargs}
    if isinstance(parameter, click.Option):  # A command may find its plan after parsing. The recorded runs name none.
        found["default"] = info["default"]
    found |= {name: True for name in ("required", "multiple") if info[name]}
    if isinstance(parameter.type, click.Choice):
        found["choices"] = sorted(parameter.type.choices)
    elif parameter.type is not click.STRING and not isinstance(parameter.type, click.Path):
        found["accepts"] = [sample for sample in SAMPLES if _converts(parameter, sample, context)]
        # A type that takes more than a fixed list still offers its usual values.
        if offered := [item.value for item in parameter.type.shell_complete(context, parameter, "") if item.value]:
            found["choices"] = sorted(value for value in offered if _converts(parameter, value, context))
    # Many defaults are applied after parsing, and only the help states them.
    stated = re.search(r"Default: .*?(\d+[a-z]?|PRD\.md|journal)\b", info.get("help") or "")
    return found | ({"stated default": stated[1]} if stated else {})


def _converts(parameter, sample, context):
    try:
        parameter.type.convert(sample, parameter, context)
    except click.BadParameter:
        return False
    return True


def python():
    """Needs a repository with a plan, and the scripted agent as `claude`."""
    events, memory = [], clew.Memory(".")
    found = {"__all__": dict.fromkeys(clew.__all__, True), "run": _signature(clew.run)}
    memory.init()
    outcome = clew.run(agent="claude", on_event=events.append)
    try:
        clew.Plan.load("absent.md")
    except clew.ClewError as error:
        refusal = error
    instances = {"Plan": clew.Plan.load(), "Memory": memory, "Outcome": outcome, "Event": events[-1]}
    for name, instance in (instances | {"ClewError": refusal}).items():
        assert isinstance(instance, getattr(clew, name)), name
        found[name] = _public(instance)
    found["constructors"] = {name: _signature(getattr(clew, name)) for name in ("Memory", "ClewError")}
    found["Memory returns"] = {
        "add": _public(memory.add("blocker", "The vault is shut, see `absent/key.py`")),
        "brief": _public(memory.brief()),
        "search": _public(memory.search("vault", 1, semantic=False)),
        "why": _public(memory.why("vault is shut")[:1]),
        "check": _public(memory.check()[:1]),
        "resolve": _public(memory.resolve("vault is shut")),
    }
    found["values"] = [outcome.signal, outcome.exit_code, outcome.iterations, events[-1].event, refusal.exit_code]
    return found


def _public(value):
    """Each attribute's type and each method's signature, all the way down. Where a class lives is no part of it."""
    if isinstance(value, list):
        return [_public(item) for item in value[:1]]
    if inspect.isroutine(value):
        return _signature(value)
    if not type(value).__module__.startswith("clew"):
        return "Path" if hasattr(value, "__fspath__") else type(value).__name__
    names = [
        name for name in dir(value) if name[0] != "_" and not hasattr(tuple, name) and not hasattr(Exception, name)
    ]
    found = {name: _public(getattr(value, name)) for name in names}
    if isinstance(value, tuple):  # It can be unpacked, so its order is public too.
        found["(unpacks as)"] = " ".join(value._fields)
    return found | ({"(is a dataclass)": True} if dataclasses.is_dataclass(value) else {})


def _signature(function):
    found, required = {}, 0
    for number, (name, each) in enumerate(inspect.signature(function).parameters.items(), 1):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {number}"
        found[name] = place if each.default is each.empty else f"{place} = {each.default!r}"
        required += each.default is each.empty
    return found | {"(required)": required}


if __name__ == "__main__":
    print(json.dumps({"commands": commands, "python": python}[sys.argv[1]](), default=str))
