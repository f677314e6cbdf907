"""The `lipgated` command. Each subcommand imports what it needs, since udev waits for one."""

import functools
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from device.config import Config, load_config
from device.errors import LipgateError


@click.group(invoke_without_command=True)
@click.option(
    "--config",
    "path",
    type=click.Path(path_type=Path),
    default="/etc/lipgate/lipgate.toml",
    show_default=True,
)
@click.option("--check", is_flag=True, help="Check the configuration, and exit with 0 or 2.")
@click.version_option(package_name="lipgate")
@click.pass_context
def lipgated(context: click.Context, path: Path, check: bool) -> None:
    """Run the door."""
    context.obj = path
    if check:
        load_config(path).check_links()
        click.echo(f"{path}: ok")
        context.exit()
    if context.invoked_subcommand is None:
        config = load_config(path)
        from device.runtime.appliance import serve

        # Descriptor 2 is shut off while the first network loads, and other threads go on logging.
        errors = os.fdopen(os.dup(2), "w", errors="backslashreplace")
        logging.basicConfig(level=logging.INFO, format="%(message)s", stream=errors)
        serve(config)


def with_config(command: Callable[..., None]) -> Callable[..., None]:
    """The configuration is read only once a subcommand runs, so that its help needs none."""

    @functools.wraps(command)
    def run(**arguments: object) -> None:
        command(load_config(click.get_current_context().obj), **arguments)

    return run


@lipgated.command()
@click.option("--fire-relay", is_flag=True, help="Also unlock the door for one second.")
@with_config
def doctor(config: Config, fire_relay: bool) -> None:
    """Check the hardware, with the service stopped and your face at the door."""
    from device.runtime.doctor import examine, report

    click.echo("Stand where a visitor would, and look at the camera.", err=True)
    well, text = report(examine(config, fire_relay))
    click.echo(text)
    sys.exit(0 if well else 1)


@lipgated.command()
@with_config
def lock(config: Config) -> None:
    """Drive the relay's pin low. systemd runs this whenever the service ends."""
    from device.hardware.pins import Pins
    from device.hardware.relay import TimedRelay
    from device.runtime.backends import pin_factory

    with pin_factory(config.pins) as factory:
        TimedRelay(config.pins.relay, factory).close()
        with suppress(LipgateError):  # hardware PWM outlives a crash, and the lamp with it
            Pins(config.pins, factory).close()


@lipgated.command()
@click.argument("site_key")
@with_config
def pair(config: Config, site_key: str) -> None:
    """Pair a new door with a site, with the service stopped, and print the door's key."""
    from device.storage.trust import pair_at_install

    click.echo(pair_at_install(config.paths.link, site_key))


@lipgated.command(hidden=True)
@with_config
def preflight(config: Config) -> None:
    """For the installer: exit with 3 if switching to this release would shut anyone out."""
    from device.runtime.stored_roster import some_of, survey_roster
    from device.storage import volatile

    if volatility := volatile.volatility(config.paths.state):
        raise LipgateError(f"{volatility.cause}; {volatile.REMEDY}")
    try:
        survey = survey_roster(config.paths.link)
    except LipgateError as error:
        click.echo(f"This release cannot read the door's roster: {error}.")
        sys.exit(3)
    if names := list(survey.unscorable):
        click.echo(
            f"This release cannot score the profiles of {len(names):,} of the door's "
            f"{survey.users:,} users: {some_of(names)}."
        )
        sys.exit(3)


@lipgated.command(hidden=True)
@with_config
def needs(config: Config) -> None:
    """For the installer: what the configuration asks of the system, a line for each."""
    from device.hardware.pwm import OVERLAY_FUNCTIONS

    if config.usb.cable:
        click.echo("gadget")
    if config.speaker:
        click.echo("speaker")
    if (lamp := config.pins.lamp) in OVERLAY_FUNCTIONS:
        click.echo(f"pwm,pin={lamp},func={OVERLAY_FUNCTIONS[lamp]}")
    if config.clock.rechargeable:
        click.echo("charging")


@lipgated.command(hidden=True)
@click.argument("device_path")
@with_config
def stick_wanted(config: Config, device_path: str) -> None:
    """For udev: succeed if this block device is in the configured port."""
    sys.exit(0 if config.stick.takes(device_path) else 1)


@lipgated.command(hidden=True)
@click.argument("mount", type=click.Path(path_type=Path))
@with_config
def stick(config: Config, mount: Path) -> None:
    """Carry a mounted stick's roster to the daemon, and the receipt back."""
    from device.link.courier import carry

    click.echo(carry(config.usb, mount))


@lipgated.command(hidden=True)
@click.argument("result")
@with_config
def stick_done(config: Config, result: str) -> None:
    """Have the door signal systemd's result for the stick."""
    from device.link.courier import announce

    announce(config.usb, result == "success")


def main() -> None:
    # One core is enough, and idle workers of a BLAS pool would spin on the others.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")  # or it warns at each try of a lost webcam
    try:
        lipgated(prog_name="lipgated")
    except (LipgateError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)


if __name__ == "__main__":
    main()
