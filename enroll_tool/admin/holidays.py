"""The site's holidays: days on which weekly hours do not apply unless they say so."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

from device.access.calendar import MAX_HOLIDAY_NAME, Calendar, Holiday
from enroll_tool.admin.admission import local_now
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site

YEARS_AHEAD = 5
"""Of a country's holidays and of repeating events, counting this one."""
MAX_DAYS = 366
"""Of one holiday. A longer one is taken for a slip in the year."""
_DAY = timedelta(1)
_SPAN = re.compile(r"(\d{4}-\d\d-\d\d)(?: *(?:\.\.|/|:|–|-|to) *(\d{4}-\d\d-\d\d))?")


def holiday(first: date, last: date, name: str = "") -> Holiday:
    if (last - first).days >= MAX_DAYS:
        raise SiteError(f"{first}..{last} is longer than a holiday can be, which is a year")
    return Holiday(first, last, names.printable(" ".join(name.split()))[:MAX_HOLIDAY_NAME])


def parse(text: str, name: str = "") -> Holiday:
    return holiday(*parse_span(text), name)


def parse_span(text: str) -> tuple[date, date]:
    """`2031-12-25`, or `2031-12-24..2032-01-01` with both ends included."""
    try:
        if not (match := _SPAN.fullmatch(text.strip())):
            raise ValueError
        first, last = date.fromisoformat(match[1]), date.fromisoformat(match[2] or match[1])
    except ValueError:
        raise SiteError(
            f"cannot read {text[:40]!r} as a holiday; write 2031-12-25 or 2031-12-24..2032-01-01"
        ) from None
    if last < first:
        raise SiteError(f"{text} ends before it starts")
    return first, last


def coming_years(site: Site) -> range:
    return range(year := local_now(site).year, year + YEARS_AHEAD)


def of_country(code: str, years: Iterable[int]) -> list[Holiday]:
    """Public holidays, by an ISO 3166 code such as `FR`, or `GB-SCT` for one region's."""
    import holidays  # slow to import

    country, _, region = code.strip().upper().replace("_", "-").partition("-")
    try:
        found = holidays.country_holidays(country, region or None, years=list(years))
    except (NotImplementedError, TypeError):
        regions = regions_of(country)
        known = f"its regions are {', '.join(regions)}" if regions else "write it like FR or GB-SCT"
        raise SiteError(f"no holidays are known for {code[:40]!r}; {known}") from None
    return [holiday(day, day, name) for day, name in sorted(found.items())]


def regions_of(country: str) -> list[str]:
    """Codes like `GB-SCT`. A whole country has only the holidays that all of its regions share."""
    import holidays

    country = country.strip().upper()
    try:
        return [f"{country}-{each}" for each in holidays.country_holidays(country).subdivisions]
    except (NotImplementedError, TypeError):
        return []


def add(site: Site, holidays: Iterable[Holiday]) -> list[Holiday]:
    """Gives those that were new. Any that ended over a year ago make room."""
    with site.edit() as index:
        long_ago = local_now(site).date() - timedelta(MAX_DAYS)
        kept = {(h.first, h.last): h for h in index.calendar.holidays if h.last >= long_ago}
        new = [h for h in holidays if kept.setdefault((h.first, h.last), h) is h]
        if new:
            index.calendar = Calendar(tuple(kept[span] for span in sorted(kept)))
            detail = span_of(new[0]) if len(new) == 1 else f"{len(new)} holidays"
            site.record("holidays", detail=f"added {detail}")
    return new


def remove(site: Site, first: date, last: date) -> list[Holiday]:
    """Make these ordinary days again. Gives the parts of holidays that fell on them."""
    with site.edit() as index:
        kept, removed = [], []
        for each in index.calendar.holidays:
            if each.last < first or last < each.first:
                kept.append(each)
                continue
            removed.append(Holiday(max(first, each.first), min(last, each.last), each.name))
            if each.first < first:
                kept.append(Holiday(each.first, first - _DAY, each.name))
            if last < each.last:
                kept.append(Holiday(last + _DAY, each.last, each.name))
        if not removed:
            raise SiteError(f"no holiday falls on {span_of(Holiday(first, last))}")
        index.calendar = Calendar(tuple(sorted(kept, key=lambda each: (each.first, each.last))))
        site.record("holidays", detail=f"removed {span_of(Holiday(first, last))}")
    return removed


def span_of(holiday: Holiday) -> str:
    first, last = holiday.first, holiday.last
    return str(first) if first == last else f"{first}..{last}"
