"""`lipgate verify`."""

import json
import math
import sys
from pathlib import Path

import click

from device.sim.clips import ClipError
from enroll_tool.cli.options import open_site, say, site_option, writable
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import judge, record_clip
from enroll_tool.site import profiles

EXIT_STATUS = {"grant": 0, "deny": 1, "error": 2}


@click.command()
@site_option
@click.option("--user", metavar="NAME", help="Try this user alone. Default: search the site.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a clip.")
@click.option(
    "--explain",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=writable,
    metavar="FILE.png",
    help="Draw why one clip gets its verdict. The picture shows the mouth.",
)
@click.argument("clips", nargs=-1, required=True, type=click.Path(readable=False))
def command(
    folder: Path, user: str | None, as_json: bool, explain: Path | None, clips: tuple[str, ...]
) -> None:
    """Say whether each of CLIPS shows an enrolled person mouthing their password.

    Lockout, schedules and the lamp play no part; `simulate` has those. The exit status is 2 on
    any error, else 1 if any clip is denied, else 0.
    """
    if explain and len(clips) > 1:
        raise click.UsageError("--explain takes one clip")
    if explain and explain.suffix.lower() != ".png":
        raise click.UsageError(f"--explain writes a PNG picture, and {explain} is not one")
    site = open_site(folder)
    matcher = profiles.matcher(site, None if user is None else [site.user(user)])
    names = {id: each.name for id, each in site.users.items()}
    models = ensure_models()

    status = 0
    for clip in clips:
        try:
            recording = record_clip(Path(clip), models)
        except ClipError as error:
            decision, name, reason, score = "error", None, str(error), None
        else:
            verdict = judge(matcher, recording)
            decision = "grant" if verdict.granted else "deny"
            name, reason, score = names.get(verdict.user or ""), verdict.reason, verdict.score
            if explain:
                from enroll_tool.explanation import draw  # matplotlib is slow to load

                draw(explain, matcher, recording, names)
        score = score if score is not None and math.isfinite(score) else None
        if as_json:
            line = {"clip": clip, "decision": decision, "user": name, "reason": reason}
            click.echo(json.dumps(line | {"score": score}))
        elif decision == "error":
            say(f"Error: {reason}", err=True)
        else:
            scored = "" if score is None else f", score {score:+.2f}"
            say(f"{clip}: {' '.join(filter(None, (decision, name)))} ({reason}{scored})")
        status = max(status, EXIT_STATUS[decision])
    sys.exit(status)
