"""`lipgate console`."""

import os
import threading
import webbrowser
from pathlib import Path

import click

from enroll_tool.cli.options import PASSPHRASE, open_site, say, site_option
from enroll_tool.console.server import Server
from enroll_tool.console.state import IDLE_MINUTES, Console


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Default: any port that is free."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--lock-after",
    type=click.IntRange(1, 480),
    default=IDLE_MINUTES,
    show_default=True,
    metavar="MINUTES",
    help="Lock when it has been idle for this long.",
)
@click.option(
    "--serial-port", envvar="LIPGATE_PORT", help="The door's, if it is not found by itself."
)
@site_option
def command(
    port: int, no_browser: bool, lock_after: int, serial_port: str | None, folder: Path
) -> None:
    """Run the site in your browser, enrol with a live picture, or try a practice door.

    Only this computer can reach it, and only with the address that is printed.
    """
    console = Console(folder, serial_port, lock_after * 60)
    if os.environ.get(PASSPHRASE):
        console.unlock(open_site(folder, create=True))
        del os.environ[PASSPHRASE]  # or the browser would inherit it
    server = Server(console, port)
    say(f"The console is at {server.guard.address}")
    say("Keep that address to yourself. Ctrl-C stops it.")
    if not no_browser:
        address = server.guard.address_for_one_use()
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.run()
