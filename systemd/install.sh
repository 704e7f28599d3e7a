#!/usr/bin/env bash
# Installs or upgrades the service on JetPack 6 or 7, from this checkout: sudo systemd/install.sh
# A second run keeps the configuration, the password and all results.
# DESTDIR is put before every path, to try it away from a Jetson. EXTRAS replaces "camera,jetson".
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
venv=$root/opt/trusscan
etc=$root/etc/trusscan

die() {
    echo "error: $1" >&2
    exit 1
}

[ "$(id -u)" = 0 ] || die "run this with sudo"
[ -f "$root/etc/nv_tegra_release" ] || die "this is not a Jetson: /etc/nv_tegra_release is missing"
release=$(sed -n '1s/^# R\([0-9]*\).*/\1/p' "$root/etc/nv_tegra_release")
[ "${release:-0}" -ge 36 ] || die "Jetson Linux R$release is too old: JetPack 6 (R36) or 7 is needed"

# The compiler and CUDA's headers build pycuda; the service compiles its kernels with nvcc.
packages=(python3-venv python3-dev build-essential libusb-1.0-0)
if [ ! -x "$root/usr/local/cuda/bin/nvcc" ] || ! python3 -c "import tensorrt" 2>/dev/null; then
    packages+=(nvidia-jetpack)
fi
apt-get update
apt-get install -y "${packages[@]}"

# TensorRT comes from JetPack, so the environment must see the system's packages.
[ -x "$venv/bin/pip" ] || python3 -m venv --system-site-packages "$venv"
export PATH=$PATH:/usr/local/cuda/bin CUDA_ROOT=/usr/local/cuda
"$venv/bin/pip" install --upgrade pip
"$venv/bin/pip" install "$(dirname "$here")[${EXTRAS:-camera,jetson}]"

# jetson-stats' own unit starts /usr/local/bin/jtop. If the board has that already, pip has kept it, and so do we.
jtop=$root/usr/local/bin/jtop
if [ -x "$venv/bin/jtop" ] && [ ! -e "$jtop" ]; then
    mkdir -p "$(dirname "$jtop")"
    ln -sf "$venv/bin/jtop" "$jtop"
    "$jtop" --install-service || echo "warning: jetson-stats' service is not installed, so power will not be read" >&2
fi

getent passwd trusscan >/dev/null ||
    useradd --system --user-group --home-dir /var/lib/trusscan --shell /usr/sbin/nologin trusscan
for group in video render plugdev jtop; do
    if getent group "$group" >/dev/null; then usermod --append --groups "$group" trusscan; fi
done

install -d -m 755 "$etc"
install -d -m 750 -o trusscan -g trusscan "$root/var/lib/trusscan" "$root/var/cache/trusscan"
[ -e "$etc/trusscan.toml" ] || install -m 640 -g trusscan "$here/trusscan.toml" "$etc/trusscan.toml"
[ -e "$etc/mqtt-password" ] || install -m 640 -g trusscan /dev/null "$etc/mqtt-password"
install -D -m 755 "$here/trusscanctl" "$root/usr/local/sbin/trusscanctl"
install -D -m 644 "$here/99-trusscan-realsense.rules" "$root/etc/udev/rules.d/99-trusscan-realsense.rules"
install -D -m 644 "$here/trusscan.service" "$root/etc/systemd/system/trusscan.service"

udevadm control --reload-rules
udevadm trigger --subsystem-match=usb
systemctl daemon-reload
systemctl enable trusscan
systemctl try-restart --no-block trusscan

echo "Installed. Set the broker in /etc/trusscan/trusscan.toml, then run:"
echo "  sudo trusscanctl doctor && sudo systemctl start trusscan"
