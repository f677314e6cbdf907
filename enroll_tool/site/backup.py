"""A site in one file: a ZIP of its folder, and so encrypted just as the site is."""

import io
import shutil
import tempfile
import zipfile
from pathlib import Path

from device.files import private_folder, write_private
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.site.vault import BLOBS, INDEX, holds_site

MAX_FILE_BYTES = 256 * 2**20


def check(site: Site) -> int:
    """Decrypt every file, so that a damaged one is named. Gives how many there are."""
    return 1 + sum(1 for blob in site.index.blobs() if site.vault.get(blob))


def back_up(site: Site, path: Path) -> None:
    buffer = io.BytesIO()
    with site.edit(), zipfile.ZipFile(buffer, "w") as archive:
        check(site)  # a good backup must not be replaced by a bad one
        archive.writestr(INDEX, (site.vault.folder / INDEX).read_bytes())
        for blob in site.index.blobs():
            archive.writestr(f"{BLOBS}/{blob.name}", site.vault.path_of(blob).read_bytes())
    write_private(path, buffer.getvalue())


def restore(path: Path, folder: Path, passphrase: str) -> Site:
    """The folder appears whole or not at all. The index, not the archive, says what to unpack."""
    if holds_site(folder) or (folder.exists() and any(folder.iterdir())):
        raise SiteError(f"{folder} is not empty; restore into a new folder with --site")
    staging = Path(tempfile.mkdtemp(prefix=".restoring-", dir=private_folder(folder.parent)))
    try:
        with zipfile.ZipFile(path) as archive:
            _unpack(archive, INDEX, staging)
            site = Site.open(staging, passphrase)
            for blob in site.index.blobs():
                _unpack(archive, f"{BLOBS}/{blob.name}", staging)
        check(site)
        if folder.exists():
            folder.rmdir()  # Windows will not rename onto a folder
        staging.rename(folder)
    except (zipfile.BadZipFile, KeyError, EOFError, ValueError, RuntimeError, OSError) as error:
        raise SiteError(f"cannot restore from {path}: {error}") from error
    except SiteError as error:
        raise SiteError(str(error).replace(str(staging), str(path))) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    site.vault.folder = folder
    return site


def _unpack(archive: zipfile.ZipFile, name: str, folder: Path) -> None:
    member = archive.getinfo(name)
    if member.file_size > MAX_FILE_BYTES or member.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is too large, or was packed by another program")
    private_folder((folder / name).parent)
    write_private(folder / name, archive.read(member))
