"""Naming the cause of a failure, from a CLI's own error event. The model's prose never comes here."""

import re
import time

from clew import units
from clew.agents.model import Outage, OutageKind

_STATUS = re.compile(r"""(?:status(?: ?code)?|API Error|HTTP|"code")["': ]{1,4}([45]\d\d)\b""", re.I)
_OVERFLOW = re.compile(
    r"context (?:window|length)|context_length|prompt is too long|token count .{0,40}exceeds|input is too long", re.I
)
_LIMIT = re.compile(
    r"usage[ _]limit|hit your .{0,30}limit|daily quota|exhausted your|insufficient[ _](?:quota|balance|credits|funds)"
    r"|exceeded your current quota|quota exceeded\. check|credit balance|out of credits|spend(?:ing)? (?:cap|limit)",
    re.I,
)
_BY_WORDS: dict[OutageKind, str] = {
    "login": r"not logged in|/login|(?:log|sign) ?in again|unauthori[sz]ed|unauthenticated|failed to authenticate"
    r"|api[ _]key.{0,20}(?:not valid|invalid|missing|expired)|(?:invalid|incorrect|missing) api[ _]key|invalid_grant"
    r"|token .{0,30}(?:expired|revoked|refreshed)|missing environment variable",
    "overload": r"overloaded|high demand|at capacity|rate.?limit|too many requests|internal server error",
    "network": r"ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(?:NET|HOST)UNREACH|fetch failed|(?:cannot|unable to) connect"
    r"|connection (?:failed|refused|reset|error|closed)|error sending request|stream disconnected|request timed out",
}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|milliseconds?|[dhms][a-z]*)", re.I)
_WAIT = re.compile(rf"(?:try again|retry|resets?) (?:in|after) ((?:{_SPAN.pattern},? ?(?:and )?)+)", re.I)


def overflowed(message: str) -> bool:
    return bool(_OVERFLOW.search(message))


def classify(message: str, status: int | None = None) -> Outage | None:
    """The outage that an error stands for, if any. `status` is the HTTP status, where the CLI gives it apart."""
    message = message[:4000]
    if not status and (stated := _STATUS.search(message)):
        status = int(stated[1])
    kind = _kind(message, status or 0)
    return Outage(kind, message, _reset(message)) if kind else None


def _kind(message: str, status: int) -> OutageKind | None:
    if status == 401:
        return "login"
    if status == 402 or _LIMIT.search(message):
        return "limit"
    if status in (408, 429) or status >= 500:
        return "overload"
    if kind := next((kind for kind, words in _BY_WORDS.items() if re.search(words, message, re.I)), None):
        return kind
    by_status: dict[int, OutageKind] = {403: "login", 404: "setup"}
    return by_status.get(status)


def _reset(message: str) -> float | None:
    wait = _WAIT.search(message)
    spans = [_seconds(*span) for span in _SPAN.findall(wait[1])] if wait else []
    return time.time() + sum(spans) if any(spans) else None


def _seconds(number: str, unit: str) -> float:
    if unit.lower().startswith(("ms", "milli")):
        return float(number) / 1000
    return units.parse_duration(number + unit) or 0
