#!/usr/bin/env bash
# Upgrade a door of release 0.1.0, and go back, in a scratch Debian root.
# Needs root, debootstrap, a package index, and the developers' virtual environment.
#
#     sudo PYTHON=.venv/bin/python tests/systemd/try_installer.sh bookworm|trixie FOLDER
set -euo pipefail

readonly RELEASED=c1bf81a STATE=/var/lib/lipgate

check() { if "${@:2}"; then echo "ok   $1"; else echo "FAIL $1" && exit 1; fi; }
release() { readlink /opt/lipgate/current; }
pid() { systemctl show; }
fails() { ! "$@"; }
kept() { cat /etc/lipgate/lipgate.toml $STATE/link/{trust,roster-*} $STATE/lockout.json | sha256sum; }
served() { grep '^serving' /run/lipgated.log | tail -n 1; }
logged() {
    python3 -c "import sqlite3; print(*sqlite3.connect('file:$STATE/audit.sqlite?mode=ro', uri=True)
        .execute('SELECT id, count(*) FROM log, events WHERE kind = \"grant\"'))"
}
as_it_was() { [[ $(pid) != 0 && "$(kept) $(served) $(logged)" == "$1" ]]; }

inside() {
    local python=/opt/lipgate/current/bin/python install=/src/systemd/install.sh
    mount -t proc proc /proc
    install -D -m 755 /src/tests/systemd/systemctl.py /usr/local/bin/systemctl
    mkdir -p /etc/lipgate /etc/systemd/system
    printf '[pins]\nfactory = "mock"\nmock_folder = "/run/lipgate"\n' >/etc/lipgate/lipgate.toml
    useradd --system --user-group --home-dir $STATE lipgate
    cp -r /released/door $STATE && chown -R lipgate: $STATE

    check "0.1.0 installs" /old/systemd/install.sh
    local first before daemon site
    first=$(release) before="$(kept) $(served) $(logged)" daemon=$(pid)
    site=$($python -c "from device.link.store import *
print(Store(Path('$STATE/link')).trust.site.to_text('site'))")
    check "and serves its roster" test "$(served)" != "serving 0 users"

    check "a release that cannot score the roster asks first" fails $install </dev/null
    check "and has not touched the daemon" test "$(pid) $(release)" = "$daemon $first"

    cp /src/device/recognition/reader.py /tmp/reader.py
    echo 'raise ImportError("broken on purpose")' >>/src/device/recognition/reader.py
    check "a release that never serves fails to install" fails $install --yes
    check "0.1.0 is back" test "$(release)" = "$first"
    check "with its settings, pairing, roster, counts and log" as_it_was "$before"
    cp /tmp/reader.py /src/device/recognition/reader.py

    check "it upgrades when told to" $install --yes --site-key "$site"
    check "two releases are kept" test "$(echo /opt/lipgate/releases/*)" = "$first $(release)"
    check "the state is as it was" as_it_was "$before"
    check "the door says who must wait for a push" grep -q '^fault profiles:' /run/lipgated.log
    check "the face network came along" $python -c "from device.vision.face_network import *
assert load_face_network(Path('/opt/lipgate/models'))"
    check "numpy is apt's" $python -c 'import numpy; assert numpy.__file__.startswith("/usr/lib/")'
    check "and multiplies with OpenBLAS" $python -c \
        'import numpy; assert "openblas" in open("/proc/self/maps").read()'
    check "no laptop library came along" fails $python -c 'import matplotlib' 2>/dev/null

    check "0.1.0 installs over it" /old/systemd/install.sh
    check "and has lost nothing" as_it_was "$before"
    check "the relay never moved" test "$(cut -d' ' -f2 /run/lipgate/relay | uniq)" = 0
}

if [[ ${1-} == --inside ]]; then
    inside
else
    root=$(realpath -m "${2:?usage: $0 bookworm|trixie FOLDER}")
    cd "$(dirname "$0")/../.."
    [[ -x $root/usr/bin/python3 ]] ||
        debootstrap --variant=minbase --include=python3,ca-certificates,mount "$1" "$root" >/dev/null
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-authorities.crt"
    mkdir -p "$root"/{src,old,opt/lipgate/models}
    git archive HEAD | tar -x -C "$root/src"
    git archive $RELEASED | tar -x -C "$root/old"
    # With dlib's file in place, the installer converts that and downloads nothing from its maker.
    "${PYTHON:-python3}" - "$root" <<'END'
import shutil, sys
from importlib.util import find_spec
from pathlib import Path

from enroll_tool.face_models import DLIB_FILE
from tests.released.archive import unpack

root, (package,) = Path(sys.argv[1]), find_spec("face_recognition_models").submodule_search_locations
shutil.copy(Path(package, "models", DLIB_FILE), root / "opt/lipgate/models")
unpack(root / "unpacked").door.parent.rename(root / "released")
END
    # In namespaces of its own, so that no mount and no daemon outlives it.
    unshare --pid --fork --mount chroot "$root" env -i PIP_CERT=/etc/host-authorities.crt \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin /src/tests/systemd/try_installer.sh --inside
fi
