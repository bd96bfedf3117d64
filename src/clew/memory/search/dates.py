"""The days that a query names."""

import re
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b", r"(?P<year>(?:19|20)\d\d)\b"
_FORMS = (
    r"(?P<year>(?:19|20)\d\d)[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?))?(?!\d)",
    rf"\b{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},?(?: of)? {_YEAR}",
    rf"\b(?:in|during|of|since|last|early|late|mid)[ -]{_MONTH}",
)
_AGO = {"today": (0, 0), "yesterday": (1, 1), "this week": (6, 0), "last week": (13, 4)}
_WRITTEN_UP_WITHIN = 7


class Period(NamedTuple):
    """The days from `first` to `last`. With `any_year`, the query named no year."""

    first: date
    last: date
    any_year: bool = False

    def nearness(self, day: date) -> float:
        """1 for a day in the period, a little less in the week after it, when it may still be written up, else 0."""
        for year in (day.year, day.year - 1) if self.any_year else (self.first.year,):
            shift = date(year, self.first.month, 1) - self.first.replace(day=1)
            late = (day - shift - self.last).days
            if day - shift >= self.first and late <= _WRITTEN_UP_WITHIN:
                return 1.0 if late <= 0 else 0.9 - 0.03 * late
        return 0.0


def named(query: str, today: date) -> Period | None:
    """The period that a query names, such as `last week` or `4 May`, if any."""
    query = " ".join(query.lower().split())
    for form in _FORMS:
        if (match := re.search(form, query)) and (period := _period(match.groupdict())):
            return period
    for phrase, (first, last) in _AGO.items():
        if re.search(rf"\b{phrase}\b", query):
            return Period(today - timedelta(first), today - timedelta(last))
    return None


def _period(parts: dict[str, str | None]) -> Period | None:
    name = parts["month"] or ""
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    try:
        first = date(int(parts.get("year") or 2000), month, int(parts.get("day") or 1))
    except ValueError:
        return None
    last = first if parts.get("day") else (first + timedelta(31)).replace(day=1) - timedelta(1)
    return Period(first, last, not parts.get("year"))
