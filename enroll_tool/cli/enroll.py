"""`lipgate enroll`."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import click

from device.access.events import Kind
from device.link.door import Glimpse
from enroll_tool.admin.connect import connect
from enroll_tool.admin.enrolling import AnotherPerson, Draft, Prompt, Request
from enroll_tool.cli import push
from enroll_tool.cli.options import (
    DATE,
    FOLDER,
    confirm,
    counted,
    open_site,
    port_option,
    say,
    site_option,
    yes_option,
)
from enroll_tool.cli.reports import say_behind, say_concerns
from enroll_tool.cli.rule_options import change_from, rule_options
from enroll_tool.face_models import ensure_models
from enroll_tool.site import clip_folders, journal, profiles
from enroll_tool.site.index import User
from enroll_tool.site.takes import Source
from enroll_tool.training.enrolment import MAX_DECOYS, MAX_TAKES, EnrolmentError
from enroll_tool.usb import coach
from enroll_tool.usb.connection import Connection
from enroll_tool.usb.webcam import through_webcam

WEAK = "It gets a stricter threshold, and so more refusals; a longer phrase would do better."


@click.command()
@click.argument("name")
@click.option("--takes", type=FOLDER, help="A folder of clips of the password, one take each.")
@click.option("--decoys", type=FOLDER, help="Clips of the same person saying other things.")
@click.option("--door", metavar="DOOR", help="Record through this door's camera.")
@click.option(
    "--webcam",
    type=click.IntRange(0, 99),
    is_flag=False,
    flag_value=0,
    metavar="[NUMBER]",
    help="Record at this computer.",
)
@click.option("--words", type=click.IntRange(1, 20), help="How many words the password has.")
@click.option("--add", is_flag=True, help="Add takes, from another day or door, to NAME's.")
@click.option("--replace", is_flag=True, help="Enrol NAME afresh, keeping rules and history.")
@click.option("--duress", is_flag=True, help="Enrol a second password that raises a silent alarm.")
@click.option("--consent", type=DATE, help="The day on which NAME consented. Default: today.")
@rule_options("--only-door")
@yes_option
@port_option
@site_option
def command(
    name: str,
    takes: Path | None,
    decoys: Path | None,
    door: str | None,
    webcam: int | None,
    words: int | None,
    add: bool,
    replace: bool,
    duress: bool,
    consent: datetime | None,
    yes: bool,
    port: str | None,
    folder: Path,
    **rules: Any,
) -> None:
    """Train NAME's profile from takes of their password, and create the site if there is none.

    Enrol only someone who has agreed to it. The password's text is never asked for.
    """
    if sum(source is not None for source in (takes, door, webcam)) != 1:
        raise click.UsageError("give one of --takes, --door and --webcam")
    if decoys and not takes:
        raise click.UsageError("--decoys goes with --takes")
    if add + replace + duress > 1:
        raise click.UsageError("give only one of --add, --replace and --duress")
    how: Literal["new", "add", "replace", "duress"]
    how = "add" if add else "replace" if replace else "duress" if duress else "new"
    request = Request(name, how, words, consent.date() if consent else None, change_from(rules))
    site = open_site(folder, create=door is None and not (add or duress))
    draft, passed = Draft(site, request), True
    if takes:
        _from_clips(draft, takes, decoys)
        _keep(draft, yes)
    elif door is not None:
        with connect(site, site.door(door).name, port) as link:
            passed = _at_door(draft, yes, link)
    else:
        with closing(through_webcam(webcam or 0, ensure_models())) as glimpses:
            passed = _at_desk(draft, yes, glimpses)
    say_behind(site)
    raise SystemExit(0 if passed else 1)


def _from_clips(draft: Draft, takes: Path, decoys: Path | None) -> None:
    clips = _clips_in(takes, MAX_TAKES), _clips_in(decoys, MAX_DECOYS) if decoys else []
    for news in draft.add_clips(*clips):
        outcome = f"left out: {news.problem}" if news.problem else f"{news.seconds:.1f} s"
        say(f"[{news.done}/{news.of}] {news.path}: {outcome}")
    _train(draft)


def _clips_in(folder: Path, limit: int) -> list[Path]:
    clips, strays = clip_folders.list_clips(folder, limit)
    for stray in strays:
        say(f"{stray}: skipped: not a clip")
    return clips


def _at_door(draft: Draft, yes: bool, link: Connection) -> bool:
    site, door = draft.site, link.name
    say("The door's light and buzzer give the cue. It will not open during the takes.")
    _record(draft, coach.through_door(link), Source.DOOR, door)
    user = _keep(draft, yes)
    push.over(site, link)
    if obstacle := draft.obstacle_to_trial(door):
        say(f"There is no trial, since {obstacle}. {user.name} is enrolled.")
        return True
    say("Now a real attempt, which opens the door: wait for the cue, and say the password.")
    verdict = coach.next_verdict(link, journal.cursor(site, site.door(door)))
    if verdict is None:
        say(f"The door saw no attempt in {coach.TRIAL_SECONDS} s. {user.name} is enrolled.")
        return False
    return _say_trial(user, verdict.kind is Kind.GRANT and verdict.user == user.id, verdict.reason)


def _at_desk(draft: Draft, yes: bool, glimpses: Iterator[Glimpse]) -> bool:
    _record(draft, glimpses, Source.WEBCAM)
    user, duress = _keep(draft, yes), draft.request.how == "duress"
    matcher = profiles.matcher(draft.site)
    say(f"Now a trial: say the {'duress ' * duress}password once more.")
    verdict = matcher.judge(coach.next_take(glimpses, say))
    if verdict.user == user.id and verdict.duress != duress:
        return _say_trial(user, False, "it was taken for their other password")
    return _say_trial(user, verdict.user == user.id, verdict.reason)


def _record(
    draft: Draft, glimpses: Iterator[Glimpse], source: Source, door: str | None = None
) -> None:
    """Ask for takes and decoys, and for new ones in the place of any that spoil the training."""
    while True:
        while prompt := draft.next_prompt():
            say(f"{prompt.label.capitalize()} of {prompt.of}: {_wish(draft, prompt)}.")
            draft.add(prompt, coach.next_take(glimpses, say), source, door)
        try:
            return _train(draft)
        except EnrolmentError:
            if not draft.ask_again():
                raise


def _wish(draft: Draft, prompt: Prompt) -> str:
    if prompt.kind == "decoy":
        return "now say something else, of about the same length"
    return "say the duress password" if draft.request.how == "duress" else "say the password"


def _train(draft: Draft) -> None:
    say("Training...")
    try:
        draft.train()
    finally:
        for label, why in draft.rejected.items():
            say(f"{label}: left out: {why}")


def _keep(draft: Draft, yes: bool) -> User:
    try:
        user = draft.keep()
    except AnotherPerson as doubt:
        confirm(
            f"{str(doubt)[0].upper()}{str(doubt)[1:]}. Whoever it is would get their access", yes
        )
        user = draft.keep(another_person=True)
    enrolment, site = draft.enrolment, draft.site
    assert enrolment
    if draft.request.how == "duress":
        say(
            f"Enrolled {user.name}'s duress password from {counted(len(enrolment.duress), 'take')}."
        )
    else:
        takes, decoys = len(enrolment.takes), len(enrolment.decoys)
        material = f"{counted(takes, 'take')} and {counted(decoys, 'decoy')}"
        say(f"Enrolled {user.name} from {material}, with consent dated {user.consented}.")
        weak = WEAK * (enrolment.strength == "weak")
        say(f"Password strength: {enrolment.strength}. {weak}".strip())
    for effect in draft.side_effects():
        say(effect)
    if site.doors and site.doors_of(user) is None and not user.groups:
        say(f"{user.name} may use every door; `lipgate users set --door` narrows that.")
    say_concerns([user])
    return user


def _say_trial(user: User, granted: bool, reason: str | None) -> bool:
    if granted:
        say(f"Trial: {user.name} is granted.")
    else:
        say(f"Trial: refused ({reason}). {user.name} stays enrolled; --add gives more takes.")
    return granted
