"""The log: filters, a chart, and export."""

import io
import math
from datetime import date, datetime
from itertools import islice

from flask import Blueprint, render_template, request

from device.access.events import Kind
from device.access.roster import zone_named
from device.errors import LipgateError
from enroll_tool.admin import admission, log, push
from enroll_tool.console.chart import Chart, chart
from enroll_tool.console.reports import tell_news
from enroll_tool.console.web import Page, console, download, go_back, site
from enroll_tool.site.errors import SiteError
from enroll_tool.site.journal import LATEST_TIME

blueprint = Blueprint("log", __name__)
PAGE = 100
MAX_PAGES = 200
"""Older events are reached by their dates."""
FEW = 1_000
"""With fewer matches than this, the chart needs no second reading of the log."""
DEFAULT_DAYS = 30
_CHARTED = "", Kind.GRANT, Kind.DENY


@blueprint.get("/log")
def show() -> Page:
    page = min(max(request.args.get("page", 1, type=int), 1), MAX_PAGES)
    filters, rows, drawn, problem = _filters(), [], None, None
    try:
        query = _query(filters)
        found = log.rows(site(), query, newest_first=True)
        rows = list(islice(found, (page - 1) * PAGE, page * PAGE + 1))
        if page == 1 and filters["event"] in _CHARTED:
            drawn = _chart(query, [*rows, *islice(found, FEW - len(rows))])
    except LipgateError as error:
        problem = str(error)
    return render_template(
        "log.html",
        filters=filters,
        rows=rows[:PAGE],
        more=len(rows) > PAGE and page < MAX_PAGES,
        page=page,
        chart=drawn,
        problem=problem,
        kinds=log.KINDS,
        freshness=log.freshness(site(), [filters["door"]] if filters["door"] else ()),
        door_names=sorted({*site().index.doors, *(each.door for each in site().index.segments)}),
    )


@blueprint.get("/log.csv")
def export() -> Page:
    text = io.TextIOWrapper(io.BytesIO(), "utf-8-sig", newline="")
    log.write_csv(log.rows(site(), _query(_filters())), text)
    return download(text.detach(), "lipgate-log.csv", "text/csv")


@blueprint.post("/log/fetch")
def fetch() -> Page:
    console.release_doors()
    tell_news(push.fetch_logs(site(), port=console.serial_port_for(*site().doors)), "Fetched from")
    return go_back()


def _filters() -> dict[str, str]:
    today = admission.local_now(site()).date()
    start = date.fromordinal(today.toordinal() - DEFAULT_DAYS + 1)
    defaults = {"user": "", "door": "", "event": "", "since": str(start), "until": ""}
    return {name: request.args.get(name, default).strip() for name, default in defaults.items()}


def _query(filters: dict[str, str]) -> log.Query:
    since = log.moment(site(), filters["since"]) if filters["since"] else -math.inf
    until = log.moment(site(), filters["until"], end=True) if filters["until"] else math.inf
    if until <= since:
        raise SiteError("those dates end before they start")
    doors, kinds = ([filters[name]] if filters[name] else [] for name in ("door", "event"))
    return log.Query(filters["user"] or None, doors, kinds, since, until)


def _chart(query: log.Query, newest: list[log.Row]) -> Chart | None:
    counts = log.daily_counts_of(newest) if len(newest) < FEW else log.daily_counts(site(), query)
    if not counts:
        return None
    if query.kinds:
        entries = Kind.GRANT in query.kinds
        counts = {day: (a, 0) if entries else (0, b) for day, (a, b) in counts.items()}
    zone, today = zone_named(site().index.time_zone), admission.local_now(site()).date()

    def day_of(seconds: float, otherwise: date) -> date:
        known = 0 < seconds < LATEST_TIME
        return datetime.fromtimestamp(seconds, zone).date() if known else otherwise

    first, last = day_of(query.since, min(counts)), day_of(query.until - 1, max(today, *counts))
    return chart(counts, first, last)
