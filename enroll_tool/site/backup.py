"""A site in one file: a ZIP of its folder, and so encrypted just as the site is.

Both directions go a blob at a time, and write the index last. Only the index has the blobs' keys,
so what an interruption leaves behind cannot be read.
"""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from device.files import erase, private_folder, sync_folder
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import INDEX_DOCUMENT, Index
from enroll_tool.site.site import Site
from enroll_tool.site.vault import BLOBS, INDEX, RESTORING, Blob, Vault

MAX_FILE_BYTES = 256 * 2**20
TRIES = 5
"""A backup takes no lock, so it starts again if another command erases what it has yet to copy."""


def check(site: Site) -> int:
    """Decrypt every file, so that a damaged one is named. Gives how many there are."""
    for blob in site.index.blobs():
        try:
            site.vault.get(blob)
        except SiteError as error:
            if site.is_stale():
                return check(site.fresh())
            raise SiteError(_explained(error, site.index, blob)) from error
    return 1 + sum(1 for _ in site.index.blobs())


def back_up(site: Site, path: Path) -> None:
    """Writes nothing in the site's folder. `path` appears only if the backup is whole."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            losses = write_archive(site, file)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if losses:
        others = f", and {len(losses) - 1:,} more like it" if losses[1:] else ""
        raise SiteError(f"{losses[0]}{others}. All the rest is saved in {partial}, which restores")
    partial.replace(path)
    sync_folder(path.parent)


def write_archive(site: Site, file: IO[bytes]) -> list[str]:
    """Into an empty file that can seek. Says what is wrong with each file that was left out."""
    for _ in range(TRIES):
        file.seek(0)
        file.truncate()
        site, losses = site.fresh(), []
        with zipfile.ZipFile(file, "w") as archive:
            for blob in site.index.blobs():
                try:
                    content = site.vault.sealed(blob)
                except SiteError as error:
                    content = b""  # tells a restore that it was lost before the backup was made
                    losses.append(_explained(error, site.index, blob))
                archive.writestr(f"{BLOBS}/{blob.name}", content)
            archive.writestr(INDEX, site.sealed_index)
        if not (losses and site.is_stale()):
            return losses
    raise SiteError("other commands keep changing the site; back it up when they have finished")


def restore(path: Path, folder: Path, passphrase: str) -> Site:
    """The index, not the archive, says what to unpack."""
    interrupted = (folder / RESTORING).exists() and not (folder / INDEX).exists()
    if folder.exists() and any(folder.iterdir()) and not interrupted:
        raise SiteError(f"{folder} is not empty; restore into a new folder with --site")
    vault = Vault(folder, passphrase)
    try:
        with zipfile.ZipFile(path) as archive:
            sealed_index = _member(archive, INDEX)
            index = INDEX_DOCUMENT.load(vault.unseal_index(sealed_index))
            with _unpacking(vault):
                for blob in index.blobs():
                    if content := _member(archive, f"{BLOBS}/{blob.name}"):
                        vault.unseal(blob, content)
                        vault.write(vault.path_of(blob), content)
                vault.erase_all_but(index.blobs())
                vault.write(folder / INDEX, sealed_index)
    except (zipfile.BadZipFile, KeyError, EOFError, ValueError, RuntimeError, OSError) as error:
        raise SiteError(f"cannot restore from {path}: {error}") from error
    except SiteError as error:
        raise SiteError(str(error).replace(str(folder), str(path))) from error
    erase_abandoned_restores(folder)
    return Site(vault, index, sealed_index)


def erase_abandoned_restores(folder: Path) -> None:
    """Release 0.1.0 unpacked into a hidden folder beside the site, and left it if killed."""
    for staging in folder.absolute().parent.glob(".restoring-*"):
        with suppress(OSError):  # someone else's
            if (staging / INDEX).is_file() and not staging.samefile(folder):
                erase(staging / INDEX)
                shutil.rmtree(staging)


@contextmanager
def _unpacking(vault: Vault) -> Iterator[None]:
    """Mark the folder, and leave it empty or absent again after a failure."""
    folder, existed = vault.folder, vault.folder.exists()
    try:
        (private_folder(folder) / RESTORING).touch(vault.file_mode)
        private_folder(folder / BLOBS)
        yield
    except BaseException:
        with suppress(OSError):  # the first failure is the one to report
            erase(folder / INDEX)
            shutil.rmtree(folder / BLOBS, ignore_errors=True)
            (folder / RESTORING).unlink()
            if not existed:
                folder.rmdir()
        raise
    (folder / RESTORING).unlink()


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > MAX_FILE_BYTES or member.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is too large, or was packed by another program")
    return archive.read(member)


def _explained(error: SiteError, index: Index, blob: Blob) -> str:
    for user in index.users.values():
        if user.training and blob == user.training.profile:
            return f"{error} ({user.name}'s profile, which `lipgate users retrain` makes again)"
        if user.training and blob == user.training.material:
            return f"{error} ({user.name}'s takes, which `lipgate enroll --replace` renews)"
    return f"{error} (part of the log)"
