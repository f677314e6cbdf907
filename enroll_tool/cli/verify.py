"""`lipgate verify`."""

import json
import sys
from pathlib import Path

import click

from device.files import write_private
from enroll_tool.admin.verification import Verifier
from enroll_tool.cli.options import open_site, say, site_option, writable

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
    help="Say and draw why one clip gets its verdict. The picture shows the mouth.",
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
    verifier = Verifier(open_site(folder), user)

    status = 0
    for clip in clips:
        found = verifier.verify_clip(Path(clip), explain=bool(explain))
        if explain and found.picture:
            write_private(explain, found.picture)
        if as_json:
            line = {"clip": clip, "decision": found.decision, "user": found.user}
            click.echo(json.dumps(line | {"reason": found.reason, "score": found.score}))
        elif found.decision == "error":
            say(f"Error: {found.reason}", err=True)
        else:
            scored = "" if found.score is None else f", score {found.score:+.2f}"
            outcome = " ".join(filter(None, (found.decision, found.user)))
            say(f"{clip}: {outcome} ({found.reason}{scored})")
            if explain:
                say(found.sentence)
        status = max(status, EXIT_STATUS[found.decision])
    sys.exit(status)
