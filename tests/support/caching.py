"""How much of a request a provider's cache could serve, by that provider's own rules, given the request before it."""

import json
import os

_FEWEST_BYTES = 4 * 1024  # No provider caches fewer than 1,024 tokens.


def anthropic(earlier, later):
    """Whole blocks, up to a breakpoint that the earlier request also had, with every byte before it the same."""
    before, now = _blocks(earlier), _blocks(later)
    served = same = 0
    for (old, was_breakpoint), (new, _) in zip(before, now, strict=False):
        if old != new:
            break
        same += len(new)
        served = same if was_breakpoint and same >= _FEWEST_BYTES else served
    return served / sum(len(text) for text, _ in now)


def openai(earlier, later):
    """Any prefix that is the same, in steps of 128 tokens."""
    before, now = (
        "".join(_plain(item) for item in (body.get("tools"), body.get("instructions"), *body["input"]))
        for body in (earlier, later)
    )
    same = len(os.path.commonprefix([before, now])) // 512 * 512
    return same / len(now) if same >= _FEWEST_BYTES else 0


def _blocks(body):
    contents = (message["content"] for message in body["messages"])
    said = [block for content in contents for block in ([{"text": content}] if isinstance(content, str) else content)]
    return [
        (block.get("text") or _plain(block), "cache_control" in block)
        for block in (*body["tools"], *body["system"], *said)
    ]


def _plain(item):
    """Without what the model does not read."""
    if not isinstance(item, dict):
        return json.dumps(item)
    if isinstance(item.get("content"), list):
        return "".join(part.get("text", "") for part in item["content"])
    return json.dumps({key: value for key, value in item.items() if key not in ("id", "cache_control")})
