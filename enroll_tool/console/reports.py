"""What several pages say after a change."""

from collections.abc import Iterable

from enroll_tool.admin.people import ChangeResult
from enroll_tool.admin.push import News
from enroll_tool.console.web import console
from enroll_tool.console.wording import counted


def tell_outcome(done: str, outcome: ChangeResult) -> None:
    told = f" Told at once: {', '.join(outcome.reached)}." if outcome.reached else ""
    console.tell(done + told)
    if outcome.unreached:
        console.tell(f"Still admitted until you push: {', '.join(outcome.unreached)}.", "bad")


def tell_news(news: Iterable[News], done: str) -> None:
    """`done` follows the names of the doors with which all went well."""
    news = list(news)
    if well := [each for each in news if not (each.failed or each.trouble)]:
        events = counted(sum(each.events for each in well), "new log event")
        console.tell(f"{done} {', '.join(each.door for each in well)}: {events}.")
    for each in news:
        if each.trouble:
            console.tell(f"{each.door}: {each.trouble}", "bad")
        if each.clock_set:
            console.tell(f"{each.door}'s clock is set from this computer's.", "note")
        if each.missed:
            lost = counted(each.missed, "event")
            console.tell(f"{each.door} had overwritten {lost} before they were fetched.", "note")
