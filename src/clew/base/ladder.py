"""Settings that list several values, such as `small, big`. Attempt n takes the nth, and the last one repeats."""

LAST = -1
EFFORTS = ("low", "medium", "high", "max")


def rungs(setting: str | None) -> list[str]:
    return [value.strip() for value in (setting or "").split(",") if value.strip()]


def pick(setting: str | None, rung: int) -> str | None:
    """`rung` is counted from 0, or is `LAST`."""
    values = rungs(setting)
    return values[min(rung, len(values) - 1)] if values else None


def read_efforts(text: str) -> str | None:
    """None unless each value is one of `EFFORTS`."""
    values = rungs(text)
    return ", ".join(values) if values and set(values) <= set(EFFORTS) else None
