"""What needs attention, and how the last two weeks went."""

from datetime import timedelta
from itertools import islice

from flask import Blueprint, render_template

from device.access.events import Kind
from device.errors import LipgateError
from enroll_tool.admin import admission, attention, log
from enroll_tool.console.chart import chart
from enroll_tool.console.web import Page, console, site

blueprint = Blueprint("home", __name__)
DAYS = 14
MAX_ALARMS = 5
_ALARMS = Kind.DURESS, Kind.FORCED, Kind.TAMPER, Kind.HELD


@blueprint.get("/")
def show() -> Page:
    today = admission.local_now(site()).date()
    first, doors = today - timedelta(DAYS - 1), console.overview(site())
    since = log.moment(site(), str(first))
    try:
        counts = log.daily_counts(site(), log.Query(since=since))
        found = log.rows(site(), log.Query(kinds=_ALARMS, since=since), newest_first=True)
        alarms = list(islice(found, MAX_ALARMS))
    except LipgateError as error:
        console.tell(f"The log cannot be read: {error}.", "bad")
        counts, alarms = {}, []
    return render_template(
        "home.html",
        items=attention.needed(site(), doors),
        doors=doors,
        alarms=alarms,
        chart=chart(counts, first, today),
        today=counts.get(today, (0, 0)),
        enrolled=any(user.has_way_in for user in site().users.values()),
    )
