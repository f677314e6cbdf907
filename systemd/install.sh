#!/usr/bin/env bash
# Install or upgrade Lipgate on 64-bit Raspberry Pi OS, Bookworm or Trixie.
#
# Each run builds a whole new release beside the running one, and only then switches to it. If it
# does not become ready, the old one comes back. The configuration and the state are left alone: a
# new release keeps the state readable by the old one until its first push.
set -euo pipefail
umask 022

readonly HOME_DIR=/opt/lipgate
readonly CURRENT=$HOME_DIR/current
readonly CONFIG=/etc/lipgate/lipgate.toml
readonly COUNTS=/var/lib/lipgate/lockout.json
readonly BOOT=/boot/firmware
readonly STEADY_SECONDS=10
SOURCE=$(dirname "$(dirname "$(readlink -f "$0")")")
readonly SOURCE

site_key='' agreed='' needs='' release='' previous='' stage=building needs_reboot=''

say() { printf '==> %s\n' "$*"; }
die() { printf 'Error: %s\n' "$*" >&2; exit 2; }
usage() {
    echo "usage: sudo $0 [--site-key KEY] [--yes]"
    echo "  --site-key  pair with the site whose 'lipgate site key' prints KEY"
    echo "  --yes       switch even if some users cannot come in until the next push"
}
needed() { grep -qx "$1" <<<"$needs"; }
is_pi() { [[ -f $BOOT/config.txt ]]; }
as_door() { setpriv --reuid lipgate --regid lipgate --init-groups --reset-env "$@"; }

install_packages() {
    # Without OpenBLAS, apt's numpy multiplies matrices with the slow reference library.
    local packages=(python3-venv python3-numpy libopenblas0-pthread util-linux-extra)
    if is_pi; then
        packages+=(python3-picamera2 python3-lgpio python3-gpiozero)
    else
        say "No $BOOT/config.txt, so this is no Pi: leaving out its camera, pins and boot settings"
    fi
    apt-get update -qq
    apt_install "${packages[@]}"
}

apt_install() {
    say "Installing $*"
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

create_user() {
    groupadd --system --force gpio
    getent passwd lipgate >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/lipgate --shell /usr/sbin/nologin lipgate
    usermod --append --groups video,gpio,dialout,audio lipgate
    install -d -m 700 -o lipgate -g lipgate /var/lib/lipgate
}

build_release() {
    release=$(mktemp -d "$HOME_DIR/releases/$(date -u +%Y%m%d-%H%M%S)-XXX")
    chmod 755 "$release"
    say "Building $release"
    /usr/bin/python3 -m venv --system-site-packages "$release"
    local pip=("$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check)

    # picamera2 is compiled against apt's numpy, which pip would otherwise replace.
    local numpy
    numpy=$(/usr/bin/python3 -I -c 'import numpy; print(numpy.__version__)')
    "${pip[@]}" --only-binary :all: -r "$SOURCE/systemd/requirements.txt" "numpy==$numpy"

    # Built from a copy, so that root leaves nothing in the checkout.
    mkdir "$release/source"
    cp -r "$SOURCE"/{pyproject.toml,README.md,device,enroll_tool} "$release/source"
    "${pip[@]}" --no-deps "$release/source"
    rm -r "$release/source"
    cp -r "$SOURCE/systemd" "$release"
    chmod -R a+rX "$release"

    "$release/bin/python" -I -m enroll_tool.face_models "$HOME_DIR/models"
    [[ -e $CONFIG ]] || install -D -m 644 "$SOURCE/device/default.toml" "$CONFIG"
    as_door "$release/bin/lipgated" --check
    needs=$(as_door "$release/bin/lipgated" needs)
    if needed speaker; then apt_install alsa-utils espeak-ng; fi
}

# The old release is still running, so saying no costs nothing.
ask_before_shutting_anyone_out() {
    local status=0 answer
    as_door "$release/bin/lipgated" preflight || status=$?
    ((status == 3)) || return $status
    echo "Once it runs, they cannot come in until you upgrade the laptop and run 'lipgate push'."
    echo "The pairing, the log and the exit button are not affected. Keep your key with you."
    [[ -z $agreed ]] || return 0
    [[ -t 0 ]] || die "to switch regardless, run this again with --yes"
    read -r -p "Switch now? [y/N] " answer
    [[ $answer == [yY]* ]]
}

# Returns 0 if it changed the file.
put() {
    [[ -f $1 && $(<"$1") == "$2" ]] && return 1
    { mkdir -p "${1%/*}" && printf '%s\n' "$2" >"$1.new" && sync "$1.new" && mv "$1.new" "$1"; } ||
        die "cannot write $1"
}

configure_boot() {
    local gadget='' module='' charging='' pwm
    if needed gadget; then gadget=dtoverlay=dwc2,dr_mode=peripheral module=g_serial; fi
    if needed charging; then
        charging=dtparam=rtc_bbat_vchg=3000000
    elif grep -qs 'Pi 5' /proc/device-tree/model; then
        say "If the clock's battery is the official rechargeable one, set clock.rechargeable = true"
    fi
    pwm=$(grep '^pwm,' <<<"$needs" || true)
    put $BOOT/lipgate.txt "# Written by Lipgate's installer.
# A pin whose owner has died becomes an input, where it would otherwise stay driven.
dtparam=strict_gpiod
# The battery-backed clock. The Pi 5 has its own, charged if clock.rechargeable is true.
[pi5]
$charging
[pi4]
dtoverlay=i2c-rtc,ds3231
[pi02]
dtoverlay=i2c-rtc,ds3231
[all]
# Hardware PWM, if the lamp's pin has it.
${pwm:+dtoverlay=$pwm}
# The service lead, unless usb.cable is false.
$gadget" && needs_reboot=yes
    put /etc/modules-load.d/lipgate.conf "$module" && needs_reboot=yes
    # The Pi's watchdog counts to about 15 s, and older kernels ignore anything longer.
    put /etc/systemd/system.conf.d/lipgate.conf $'[Manager]\nRuntimeWatchdogSec=14' &&
        needs_reboot=yes
    if ! grep -qx 'include lipgate.txt' $BOOT/config.txt; then
        put $BOOT/config.txt "$(<$BOOT/config.txt)"$'\n\n[all]\ninclude lipgate.txt'
        needs_reboot=yes
    fi
    systemctl mask --quiet serial-getty@ttyGS0.service
}

stop_door() { [[ ! -e $CURRENT ]] || systemctl stop lipgated.service || true; }

switch_to() {
    sync --file-system "$1" # a power cut must not leave `current` pointing at empty files
    ln -sfn "$1" "$CURRENT.new"
    mv -T "$CURRENT.new" "$CURRENT"
    install -m 644 "$1"/systemd/*.{service,path} /etc/systemd/system/
    install -D -m 644 -t /etc/udev/rules.d "$1/systemd/70-lipgate.rules"
    install -m 755 "$1/systemd/lipgated" /usr/local/bin/
    systemctl daemon-reload
    systemctl enable --quiet lipgated.service lipgate-clock.path
    systemctl restart lipgate-clock.path
    sync --file-system "$1"
}

# With Type=notify, starting returns when the daemon says how it stands. It must then stay up.
start_steadily() {
    say "Starting the door"
    systemctl start lipgated.service || return 1
    local first
    # Release 0.1.0 gives no status, and is ready only when it serves.
    [[ $(systemctl show --value --property StatusText lipgated.service) =~ ^(serving)?$ ]] || return 1
    first=$(systemctl show --value --property MainPID lipgated.service)
    sleep $STEADY_SECONDS
    [[ $first != 0 && $(systemctl show --value --property MainPID lipgated.service) == "$first" ]]
}

# Runs on every exit, Ctrl-C and a dropped SSH connection included.
finish() {
    local status=$?
    trap '' HUP INT TERM PIPE
    set +e
    if [[ $stage == building ]]; then
        [[ -z $release ]] || rm -rf "$release"
        echo "Error: nothing was switched; the door is as it was." >&2
    elif [[ $stage == switching && -n $previous ]]; then
        journalctl --no-pager --lines 15 --unit lipgated.service >&2
        stop_door
        [[ ! -e $COUNTS.before ]] || mv "$COUNTS.before" "$COUNTS"
        switch_to "$previous"
        rm -rf "$release"
        if start_steadily; then
            echo "Error: the new version did not become ready; the old one is running again." >&2
        else
            echo "Error: neither version becomes ready; see 'journalctl -u lipgated'." >&2
        fi
    elif [[ $stage == switching ]]; then
        echo "Error: the door did not become ready; see 'journalctl -u lipgated'." >&2
    fi
    exit "$status"
}

main() {
    while (($#)); do
        case $1:${2+given} in
            --site-key:given) site_key=$2; shift ;;
            --yes:* | -y:*) agreed=yes ;;
            -h:* | --help:*) usage; exit ;;
            *) usage >&2; exit 2 ;;
        esac
        shift
    done
    ((EUID == 0)) || die "run this with sudo"
    [[ $(getconf LONG_BIT) == 64 ]] || die "Lipgate needs the 64-bit Raspberry Pi OS"
    [[ $(findmnt --noheadings --output SOURCE /) != overlayroot ]] ||
        die "the overlay file system is on, so a reboot would undo this; see docs/guide.md"
    mkdir -p $HOME_DIR/releases
    exec 9>$HOME_DIR/.installing
    flock --nonblock 9 || die "the installer is already running"
    cd /
    previous=$(readlink -e $CURRENT || true)
    trap finish EXIT
    trap 'exit 130' HUP INT TERM

    install_packages
    create_user
    build_release
    ask_before_shutting_anyone_out

    rm -f "$COUNTS.before"
    stage=switching
    stop_door
    # A visitor during the trial would have these rewritten in a form that the old release lacks.
    [[ ! -e $COUNTS ]] || as_door cp -p "$COUNTS" "$COUNTS.before"
    switch_to "$release"
    [[ -z $site_key ]] || as_door "$release/bin/lipgated" pair -- "$site_key"
    start_steadily
    stage=installed
    rm -f "$COUNTS.before"

    if is_pi; then configure_boot; fi
    for old in "$HOME_DIR"/releases/*; do
        [[ $old == "$release" || $old == "$previous" ]] || rm -rf "$old"
    done
    say "Lipgate is running. Its settings are in $CONFIG."
    [[ -z $needs_reboot ]] || say "Reboot once, for the new boot settings."
}

main "$@"
