"""Looking after the site itself: its making, keys, time zone and backups."""

from contextlib import suppress
from pathlib import Path
from typing import IO

from platformdirs import user_state_path

from device.access.roster import zone_named
from device.files import private_folder
from enroll_tool.site import backup
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site

MIN_TYPED_PASSPHRASE = 12


def new_site(folder: Path, passphrase: str) -> Site:
    """In this computer's time zone. Nothing is written until the first change."""
    from tzlocal import get_localzone_name

    try:
        zone = get_localzone_name() or "UTC"
    except LookupError:  # TZ holds a rule and not a name
        zone = "UTC"
    return Site.new(folder, passphrase, zone)


def public_key(site: Site) -> str:
    """As the installer takes it. A new site is saved, since a door is about to trust it."""
    site.save()
    return site.index.key.public.to_text("site")


def set_time_zone(site: Site, zone: str) -> None:
    with site.edit() as index:
        index.time_zone = zone_named(zone).key
        site.record("time-zone", detail=index.time_zone)


def change_passphrase(site: Site, passphrase: str) -> None:
    """Only this snapshot, and those taken from it later, can still read the site."""
    site.change_passphrase(passphrase)
    backup.erase_abandoned_restores(site.vault.folder)


def share(site: Site, group: str) -> None:
    with site.edit():
        try:
            site.vault.share(group)
        except LookupError:
            raise SiteError(f"this computer has no group of accounts named {group}") from None
        site.record("share", detail=group)


def back_up(site: Site, path: Path) -> None:
    if path.exists():
        raise SiteError(f"{path} exists already")
    backup.back_up(site, path)
    _note_backup(site)


def write_backup(site: Site, file: IO[bytes]) -> None:
    """Into an empty file that can seek, and which is to be thrown away if this fails."""
    if losses := backup.write_archive(site, file):
        raise SiteError(f"{losses[0]}; `lipgate site backup` can save the rest")
    _note_backup(site)


def _note_backup(site: Site) -> None:
    with suppress(OSError):
        private_folder(_backup_mark(site).parent)
        _backup_mark(site).touch(0o600)


def last_backup(site: Site) -> float | None:
    """When this account last backed the site up with its present key, in Unix seconds."""
    try:
        return _backup_mark(site).stat().st_mtime
    except OSError:
        return None


def _backup_mark(site: Site) -> Path:
    """An empty file outside the site, since a backup must work where the site cannot be written."""
    return user_state_path("lipgate", False) / "backups" / site.index.key.public.id
