from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from device.access.events import Kind
from device.link.door import Glimpse
from device.vision.utterance import Utterance
from enroll_tool.cli import push
from enroll_tool.cli.options import DATE, FOLDER, counted, open_site, port_option, say, site_option
from enroll_tool.cli.reports import say_behind
from enroll_tool.face_models import ensure_models
from enroll_tool.site import clip_folders, enrolling, journal, profiles
from enroll_tool.site.enrolling import Request, Takes
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site
from enroll_tool.training.enrolment import MAX_DECOYS, MAX_TAKES, Enrolment, EnrolmentError
from enroll_tool.usb import coach
from enroll_tool.usb.cable import Cable
from enroll_tool.usb.webcam import through_webcam

LIVE_TAKES, LIVE_DECOYS, LIVE_ROUNDS = 5, 3, 3
WEAK = "It gets a stricter threshold, and so more refusals; a longer phrase would do better."


@click.command()
@click.argument("name")
@click.option("--takes", type=FOLDER, help="A folder of clips of the password, one take each.")
@click.option("--decoys", type=FOLDER, help="Clips of the same person saying other things.")
@click.option("--door", metavar="DOOR", help="Record through this door's camera, over the cable.")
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
@click.option("--consent", type=DATE, help="The day on which NAME consented. Default: today.")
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
    consent: datetime | None,
    port: str | None,
    folder: Path,
) -> None:
    """Train NAME's profile from takes of their password, and create the site if there is none.

    Enrol only someone who has agreed to it. The password's text is never asked for.
    """
    if sum(source is not None for source in (takes, door, webcam)) != 1:
        raise click.UsageError("give one of --takes, --door and --webcam")
    if decoys and not takes:
        raise click.UsageError("--decoys goes with --takes")
    if add and replace:
        raise click.UsageError("give --add or --replace, not both")
    consented = consent.date() if consent else None
    request = Request(name, "add" if add else "replace" if replace else "new", words, consented)
    site = open_site(folder, create=door is None and not add)
    request.check(site)
    passed = True
    if takes:
        _keep(site, request, _train(site, request, *_from_clips(takes, decoys)))
    elif door is not None:
        with Cable(site, port) as cable:
            passed = _at_door(site, request, cable, cable.door(site.door(door).name).name)
    else:
        with closing(through_webcam(webcam or 0, ensure_models())) as glimpses:
            passed = _at_desk(site, request, glimpses)
    say_behind(site)
    raise SystemExit(0 if passed else 1)


def _from_clips(take_folder: Path, decoy_folder: Path | None) -> tuple[Takes, Takes]:
    take_clips = _clips_in(take_folder, MAX_TAKES)
    clips = take_clips + (_clips_in(decoy_folder, MAX_DECOYS) if decoy_folder else [])
    takes: dict[str, Utterance] = {}
    decoys: dict[str, Utterance] = {}
    for done, (clip, take) in enumerate(
        zip(clips, clip_folders.track(clips, ensure_models()), strict=True), 1
    ):
        if isinstance(take, str):
            say(f"[{done}/{len(clips)}] {clip}: left out: {take}")
        else:
            say(f"[{done}/{len(clips)}] {clip}: {take.duration:.1f} s")
            (takes if done <= len(take_clips) else decoys)[str(clip)] = take
    return takes, decoys


def _clips_in(folder: Path, limit: int) -> list[Path]:
    clips, strays = clip_folders.list_clips(folder, limit)
    for stray in strays:
        say(f"{stray}: skipped: not a clip")
    return clips


def _at_door(site: Site, request: Request, cable: Cable, door: str) -> bool:
    say("The door's light and buzzer give the cue. It will not open during the takes.")
    enrolment = _record(site, request, coach.through_door(cable))
    user = _keep(site, request, enrolment)
    push.by_cable(site, cable, door)
    say("Now a real attempt, which opens the door: wait for the cue, and say the password.")
    verdict = coach.next_verdict(cable, journal.cursor(site, site.door(door)))
    if verdict is None:
        say(f"The door saw no attempt in {coach.TRIAL_SECONDS} s. {user.name} is enrolled.")
        return False
    return _say_trial(user, verdict.kind is Kind.GRANT and verdict.user == user.id, verdict.reason)


def _at_desk(site: Site, request: Request, glimpses: Iterator[Glimpse]) -> bool:
    user = _keep(site, request, _record(site, request, glimpses))
    matcher = profiles.matcher(site)
    say("Now a trial: say the password once more.")
    verdict = matcher.judge(coach.next_take(glimpses, say))
    return _say_trial(user, verdict.user == user.id, verdict.reason)


def _record(site: Site, request: Request, glimpses: Iterator[Glimpse]) -> Enrolment:
    """Ask for takes and decoys, and for new ones in the place of any that spoil the training."""
    takes: dict[str, Utterance] = {}
    decoys: dict[str, Utterance] = {}
    wishes = (
        (takes, "Take", LIVE_TAKES, "say the password"),
        (decoys, "Decoy", LIVE_DECOYS, "now say something else, of about the same length"),
    )
    rounds_left = LIVE_ROUNDS
    while True:
        rounds_left -= 1
        for kept, noun, wanted, what in wishes:
            for number in range(1, wanted + 1):
                if (label := f"{noun.lower()} {number}") not in kept:
                    say(f"{noun} {number} of {wanted}: {what}.")
                    kept[label] = coach.next_take(glimpses, say)
        try:
            return _train(site, request, takes, decoys)
        except EnrolmentError as error:
            spoilt = takes.keys() & error.rejected.keys()
            if not (rounds_left and spoilt):
                raise
            for label in spoilt:
                del takes[label]


def _train(site: Site, request: Request, takes: Takes, decoys: Takes) -> Enrolment:
    say("Training...")
    try:
        enrolment = enrolling.train(site, request, takes, decoys)
    except EnrolmentError as error:
        _say_rejected(error.rejected)
        raise
    _say_rejected(enrolment.rejected)
    if not takes.keys() & enrolment.takes.keys():
        raise SiteError("none of the new takes can be used, so nothing is changed")
    return enrolment


def _say_rejected(rejected: Mapping[str, str]) -> None:
    for label, why in rejected.items():
        say(f"{label}: left out: {why}")


def _keep(site: Site, request: Request, enrolment: Enrolment) -> User:
    user = enrolling.keep(site, request, enrolment)
    material = (
        f"{counted(len(enrolment.takes), 'take')} and {counted(len(enrolment.decoys), 'decoy')}"
    )
    say(f"Enrolled {user.name} from {material}, with consent dated {user.consented}.")
    say(f"Password strength: {enrolment.strength}. {WEAK * (enrolment.strength == 'weak')}".strip())
    if site.doors and user.doors is None:
        say(f"{user.name} may use every door; `lipgate users set --door` narrows that.")
    return user


def _say_trial(user: User, granted: bool, reason: str | None) -> bool:
    if granted:
        say(f"Trial: {user.name} is granted.")
    else:
        say(f"Trial: refused ({reason}). {user.name} stays enrolled; --add gives more takes.")
    return granted
