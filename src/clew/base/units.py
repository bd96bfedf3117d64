"""Parsing and formatting times, counts, money and percentages.

Each parser returns None for text that it cannot read.
"""

import re

_NUMBER = r"(\d{1,15}(?:\.\d+)?|\.\d+)"
_SPAN = re.compile(rf"{_NUMBER}\s*(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*", re.I)
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def parse_duration(text: str) -> float | None:
    """Seconds, from `90s`, `1h30m`, `5 minutes` or a bare number of seconds."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        return float(text) or None
    if _SPAN.sub("", text):
        return None
    return sum(float(number) * _SECONDS[unit[0].lower()] for number, unit in _SPAN.findall(text)) or None


def parse_count(text: str) -> int | None:
    """A whole number, from `60`, `1,500`, `200k` or `1.5M`."""
    match = re.fullmatch(rf"{_NUMBER}\s*([km]?)", re.sub(r"[,_](?=\d{3})", "", text.strip()), re.I)
    if not match or ("." in match[1] and not match[2]):
        return None
    return round(float(match[1]) * {"": 1, "k": 1_000, "m": 1_000_000}[match[2].lower()])


def parse_dollars(text: str) -> float | None:
    match = re.fullmatch(rf"(?:\$|USD)?\s*{_NUMBER}\s*(?:\$|USD|dollars?)?", re.sub(r",(?=\d{3})", "", text), re.I)
    return float(match[1]) if match else None


def parse_share(text: str) -> float | None:
    """A fraction below one, from `20%`."""
    match = re.fullmatch(rf"{_NUMBER}\s*%", text.strip())
    return float(match[1]) / 100 if match and float(match[1]) < 100 else None


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def tokens(number: int) -> str:
    if number >= 1_000_000:
        return f"{number / 1_000_000:.1f}M"
    return f"{number / 1_000:.1f}k" if number >= 1_000 else str(number)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or not amount else f"${amount:.4f}"
