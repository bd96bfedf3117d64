"""Telling what kind of outage an agent's error message means. The model's own words are never passed in."""

import re
import time

from clew.agents.model import Outage, OutageKind
from clew.base import units

_STATUS = re.compile(r"""(?:status(?: ?code)?|API Error|HTTP|"code")["': ]{1,4}([45]\d\d)\b""", re.I)
_OVERFLOW = re.compile(
    r"context (?:window|length)|context_length|prompt is too long|token count .{0,40}exceeds|input is too long", re.I
)
_LIMIT = re.compile(
    r"usage[ _]limit|hit your .{0,30}limit|daily quota|exhausted your|insufficient[ _](?:quota|balance|credits|funds)"
    r"|exceeded your current quota|quota exceeded\. check|credit balance|out of credits|spend(?:ing)? (?:cap|limit)",
    re.I,
)
_KIND_BY_WORDS: dict[OutageKind, str] = {
    "login": r"not logged in|/login|(?:log|sign) ?in again|unauthori[sz]ed|unauthenticated|failed to authenticate"
    r"|api[ _]key.{0,20}(?:not valid|invalid|missing|expired)|(?:invalid|incorrect|missing) api[ _]key|invalid_grant"
    r"|token .{0,30}(?:expired|revoked|refreshed)|missing environment variable",
    "overload": r"overloaded|high demand|at capacity|rate.?limit|too many requests|internal server error",
    "network": r"ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(?:NET|HOST)UNREACH|fetch failed|(?:cannot|unable to) connect"
    r"|connection (?:failed|refused|reset|error|closed)|error sending request|stream disconnected|request timed out",
}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|milliseconds?|[dhms][a-z]*)", re.I)
_WAIT = re.compile(rf"(?:try again|retry|resets?) (?:in|after) ((?:{_DURATION.pattern},? ?(?:and )?)+)", re.I)
_SETUP_ERROR = re.compile(
    r"(?:unknown|unrecogni[sz]ed|unexpected|invalid|unsupported|missing) (?:\w+ )?(?:option|argument|flag|value|model)"
    r"|\busage: |cannot (?:use|be used)|model.{0,80}(?:not (?:found|exist|supported)|invalid)|ModelNotFound"
    r"|(?:invalid|error (?:in|loading|parsing)).{0,80}(?:config|settings)|config.{0,200}(?:invalid|not valid)|trusted",
    re.I,
)


def classify_at_start(message: str, status: int | None = None) -> Outage:
    """A failure before the model's first answer is always an outage, since the action cannot have caused it."""
    refused = _SETUP_ERROR.search(message[:4000]) or 400 <= (status or 0) < 500
    return classify(message, status) or Outage("setup" if refused else "crash", message)


def is_context_overflow(message: str) -> bool:
    return bool(_OVERFLOW.search(message))


def classify(message: str, status: int | None = None) -> Outage | None:
    """The outage that an error stands for, if any. `status` is the HTTP status, where the CLI gives it separately."""
    message = message[:4000]
    if not status and (stated := _STATUS.search(message)):
        status = int(stated[1])
    kind = _kind(message, status or 0)
    return Outage(kind, message, _reset_time(message)) if kind else None


def _kind(message: str, status: int) -> OutageKind | None:
    if status == 401:
        return "login"
    if status == 402 or _LIMIT.search(message):
        return "limit"
    if status in (408, 429) or status >= 500:
        return "overload"
    if kind := next((kind for kind, words in _KIND_BY_WORDS.items() if re.search(words, message, re.I)), None):
        return kind
    by_status: dict[int, OutageKind] = {403: "login", 404: "setup"}
    return by_status.get(status)


def _reset_time(message: str) -> float | None:
    wait = _WAIT.search(message)
    durations = [_seconds(*duration) for duration in _DURATION.findall(wait[1])] if wait else []
    return time.time() + sum(durations) if any(durations) else None


def _seconds(number: str, unit: str) -> float:
    if unit.lower().startswith(("ms", "milli")):
        return float(number) / 1000
    return units.parse_duration(number + unit) or 0
