"""The `lipgate` command. Subcommands load on use, so that help and light commands are quick."""

import importlib
import io
import os
import sys
from typing import Any

import click

from device.errors import LipgateError

# Each is the `command` of the module with its name.
COMMANDS = {
    "demo": "See it work on drawn faces.",
    "console": "Run the site in a browser, or try a practice door.",
    "enroll": "Train a person's profile from takes of their password.",
    "verify": "Say whether clips would be granted, and why.",
    "simulate": "Play clips to the real door loop, on mock hardware.",
    "users": "List, add, import and remove users, and set their rules.",
    "groups": "Give several people the same hours and doors.",
    "holidays": "Set the days on which weekly hours do not apply.",
    "cards": "Give out and revoke cards.",
    "doors": "Pair doors, and see who may use each.",
    "push": "Bring doors up to date, by cable, stick or network.",
    "log": "Read and export the doors' audit logs.",
    "site": "Back up, restore and re-key the site.",
    "sign": "Write a one-page sign to print for a door.",
    "evaluate": "Measure error rates on a corpus of clips.",
}


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"enroll_tool.cli.{cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")  # or it warns of a missing webcam too
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # small matrices: the rest would spin
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (LipgateError, OSError) as error:
            raise Refusal(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="lipgate")
def main() -> None:
    """Enrol people and manage doors that open for a mouthed password."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # names may be in any script, and a pipe in none
        sys.stdout.reconfigure(errors="backslashreplace")
