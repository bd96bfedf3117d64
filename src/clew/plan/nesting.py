"""Nesting blocks under a box as their indentation suggests, where markdown's own rules are stricter."""

from collections.abc import Sequence

from clew.base.markdown import Block, margin


def nest_by_indent(blocks: list[Block], lines: Sequence[str]) -> list[Block]:
    """Two spaces under `1. [ ]` are too few for markdown, but the author plainly meant what follows to be nested."""
    kept: list[Block] = []
    for block in blocks:
        last = kept[-1] if kept else None
        if last and last.is_box and block.kind != "heading" and _is_under(last, block, lines):
            last.children.append(block)
            last.end = block.end
        else:
            kept.append(block)
    for block in kept:
        if len(block.children) > 2:
            block.children = nest_by_indent(block.children, lines)
    return kept


def _is_under(box: Block, block: Block, lines: Sequence[str]) -> bool:
    outer, inner = (margin(lines[each.start]).expandtabs(4) for each in (box, block))
    # Boxes may be out of line by one, as ` 9.` and `10.` are.
    enough = 1 if block.kind == "item" and not block.is_box else 2
    return outer.count(">") == inner.count(">") and len(inner) >= len(outer) + enough
