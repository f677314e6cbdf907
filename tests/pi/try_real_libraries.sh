#!/usr/bin/env bash
# Run tests/pi on the Pi's own libraries, for this processor or under qemu for the Pi's.
#
#     tests/pi/try_real_libraries.sh amd64|arm64 FOLDER
#
# Needs mmdebstrap and a C compiler; for arm64 on a PC, qemu-user and gcc-aarch64-linux-gnu too.
# Debian's packages are only unpacked into FOLDER, which a second run uses again.
set -euo pipefail

readonly ARCH=${1:?usage: $0 amd64|arm64 FOLDER}
FOLDER=$(realpath -m "${2:?usage: $0 amd64|arm64 FOLDER}")
readonly FOLDER
cd "$(dirname "$0")/../.."

case $ARCH in
    amd64) cpu=x86_64 ;;
    arm64) cpu=aarch64 ;;
    *) exit 2 ;;
esac
emulator=''
[[ $cpu == "$(uname -m)" ]] || emulator="qemu-$cpu -cpu cortex-a53"

# prepare SUITE PYTHON_VERSION DEBIAN_PACKAGES WHEEL...
prepare() {
    local root=$FOLDER/$1-$ARCH
    local lib=$root/usr/lib/$cpu-linux-gnu
    [[ ! -x $root/python ]] || return 0
    mkdir -p "$FOLDER"
    mmdebstrap --quiet --variant=extract --skip=check/qemu --arch="$ARCH" \
        --include="python3,libstdc++6,tzdata,$3" "$1" "$root"
    python3 -m pip install --quiet --quiet --target "$root/wheels" --only-binary :all: --no-compile \
        --python-version "$2" --platform={manylinux2014,manylinux_2_28,manylinux_2_34}"_$cpu" "${@:4}"
    # The loader is called by hand, so that no chroot is needed and child processes work too.
    cat >"$root/python.new" <<END
#!/bin/sh
export PYTHONHOME=$root/usr PYTHONPATH=\${PYTHONPATH:-$PWD}:$root/wheels
exec $emulator $(find "$root" -type f -name 'ld-linux*' -print -quit) --library-path $lib:$lib/blas:$lib/lapack:$root/lib/$cpu-linux-gnu \\
    --argv0 "\$0" \${PI_BOARD:+--preload "\$PI_KERNEL"} $root/usr/bin/python3 "\$@"
END
    chmod +x "$root/python.new" && mv "$root/python.new" "$root/python"
}

check() {
    PI_KERNEL=$FOLDER/kernel-$ARCH.so PYTHONPATH='' "$FOLDER/$1-$ARCH/python" \
        -m pytest -q -rs -p no:cacheprovider --confcutdir tests/pi "$2"
}

# lgpio has no wheel for Trixie's Python, and Bookworm's libcamera is older than the Pi's.
common=(pytest click cryptography gpiozero msgspec platformdirs safetensors)
prepare bookworm 3.11 python3-minimal "${common[@]}" lgpio gpiod
prepare trixie 3.13 python3-libcamera,python3-prctl,python3-libarchive-c "${common[@]}" \
    opencv-python-headless av jsonschema OpenEXR piexif pillow simplejpeg tqdm videodev2
# Its other requirements do not build without a compiler, and Debian's serve.
[[ -d $FOLDER/trixie-$ARCH/wheels/picamera2 ]] ||
    python3 -m pip install --quiet --no-deps --target "$FOLDER/trixie-$ARCH/wheels" picamera2 PiDNG
"$cpu-linux-gnu-gcc" -shared -fPIC -o "$FOLDER/kernel-$ARCH.so" tests/pi/kernel.c
check bookworm tests/pi/test_real_pins.py
check trixie tests/pi/test_real_camera.py
