"""Fields that are written as a table or as front matter."""

from collections.abc import Iterator, Sequence

from clew.base.markdown import Block
from clew.plan.fields import FIELDS, canonical, split_field
from clew.plan.spans import span, whole_span

COMMANDS = ("gate", "setup", "suite", "minimize", "maximize")
_IN_SPANS = (*COMMANDS, "agent", "model", "tools", "protect", "may edit", "allow secrets", "copy")


def in_table(table: Block) -> Iterator[tuple[str, str, range]]:
    """The name, value and lines of each field in a table.

    It may have a row for each field, or a row of names above a row of values.
    """
    head, *body = [[cell.text for cell in row.children] for row in table.children]
    names = [canonical(cell) for cell in head]
    if len(body) == 1 and sum(name in FIELDS for name in names) > 1:
        # Its other columns are prose, so the table stays whole: no lines are taken.
        line = range(table.end - 1, table.end - 1)
        yield from ((name, value, line) for name, value in zip(names, body[0], strict=True) if name in FIELDS)
    elif len(head) == 2 or names[1:2] == ["value"]:
        if names[0] in FIELDS and (whole_span(head[1]) or head[1].isdigit() or names[0] in ("owner", "created")):
            yield names[0], head[1], range(table.start, table.start)
        for row, block in zip(body, table.children[1:], strict=True):
            if (name := canonical(row[0])) in FIELDS:
                yield name, row[1], range(block.start, block.end)


def in_front_matter(lines: Sequence[str]) -> Iterator[tuple[str, str, range]]:
    """The name, value and lines of each field in front matter. Commands need no backticks there."""
    starts = [number for number, line in enumerate(lines) if line[0] not in " \t-#\r\n"]
    for start, end in zip(starts, [*starts[1:], len(lines) - 1], strict=False):
        name, written = split_field(lines[start]) or ("", "")
        if name == "task" or (name in FIELDS and "plan" in FIELDS[name].scopes):
            values = _yaml_values("\n".join(line.rstrip() for line in lines[start:end])) or [written]
            for value in [", ".join(values)] if name in ("agent", "model", "effort") else values:
                bare = name in _IN_SPANS and value and not value.startswith("`")
                yield name, span(value) if bare and "\n" not in value else value, range(start, end)


def _yaml_values(entry: str) -> list[str]:
    """The values of one YAML entry. Empty if it is not valid YAML, as when a value starts with a backtick or a star."""
    if len(entry) > 10_000 or ("\n" not in entry and not any(mark in entry for mark in "\"'#[")):
        return []
    import yaml

    try:
        [value] = yaml.load(entry, yaml.BaseLoader).values()
    except (yaml.YAMLError, AttributeError, ValueError, RecursionError):
        return []
    return [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
