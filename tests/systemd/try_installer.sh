#!/usr/bin/env bash
# Install, upgrade and roll back in a scratch Debian root. Needs root, debootstrap and a network.
#
#     sudo tests/systemd/try_installer.sh bookworm|trixie FOLDER
set -euo pipefail

check() { if "${@:2}"; then echo "ok   $1"; else echo "FAIL $1" && exit 1; fi; }
release() { readlink /opt/lipgate/current; }
running() { [[ $(systemctl show) != 0 ]]; }
fails() { ! "$@"; }
kept() { cat /etc/lipgate/lipgate.toml /var/lib/lipgate/link/trust | sha256sum; }

inside() {
    local python=/opt/lipgate/current/bin/python install=/src/systemd/install.sh
    mount -t proc proc /proc
    install -D -m 755 /src/tests/systemd/systemctl.py /usr/local/bin/systemctl
    mkdir -p /etc/lipgate /etc/systemd/system
    printf '[pins]\nfactory = "mock"\nmock_folder = "/run/lipgate"\n' >/etc/lipgate/lipgate.toml

    check "it installs" $install
    check "the daemon runs" running
    check "numpy is apt's" $python -c 'import numpy; assert numpy.__file__.startswith("/usr/lib/")'
    check "and multiplies with OpenBLAS" $python -c \
        'import numpy; assert "openblas" in open("/proc/self/maps").read()'
    check "no laptop library came along" fails $python -c 'import matplotlib' 2>/dev/null

    local first second state site
    first=$(release)
    site=$($python -c 'from device.link.keys import *; print(PrivateKey().public.to_text("site"))')
    check "it upgrades, and pairs" $install --site-key "$site"
    second=$(release) state=$(kept)
    check "the release is a new one" test "$first" != "$second"

    echo 'raise ImportError("broken on purpose")' >>/src/device/runtime/loop.py
    check "a version that never becomes ready fails to install" fails $install
    check "the old one is back" test "$(release)" = "$second"
    check "and runs" running
    check "with its settings and its pairing" test "$(kept)" = "$state"

    local pid
    pid=$(systemctl show)
    echo 'relais = 17' >>/etc/lipgate/lipgate.toml
    check "a bad configuration stops the installer" fails $install
    check "before it touches the daemon" test "$(systemctl show)" = "$pid"
    check "two releases are kept" test "$(echo /opt/lipgate/releases/*)" = "$first $second"
    check "the relay never moved" test "$(cut -d' ' -f2 /run/lipgate/relay | uniq)" = 0
}

if [[ ${1-} == --inside ]]; then
    inside
else
    root=${2:?usage: $0 bookworm|trixie FOLDER}
    debootstrap --variant=minbase --include=python3,ca-certificates,mount "$1" "$root" >/dev/null
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-authorities.crt"
    mkdir "$root/src"
    git -C "$(dirname "$0")/../.." archive HEAD | tar -x -C "$root/src"
    # In namespaces of its own, so that no mount and no daemon outlives it.
    unshare --pid --fork --mount chroot "$root" env -i PIP_CERT=/etc/host-authorities.crt \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin /src/tests/systemd/try_installer.sh --inside
fi
