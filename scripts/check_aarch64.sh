#!/usr/bin/env bash
# Runs the base install on aarch64 under qemu-user, and compares its ships with this machine's.
# Needs Debian 12, qemu-user-static, and sarnets installed for $PYTHON. Usage: check_aarch64.sh [FOLDER]
set -euo pipefail
repository="$(realpath "$(dirname "$0")/..")"
work="$(realpath -m "${1:-$(mktemp -d)}")"
python="${PYTHON:-$repository/.venv/bin/python}"
root="$work/root"
mkdir -p "$root/proc" "$work"/apt/{lists,archives}/partial

if [ ! -x "$root/usr/bin/python3.11" ]; then
  # A package state of its own, so that the host's is left alone.
  touch "$work/apt/status"
  apt=(apt-get -qq -y -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "Dir::State::lists=$work/apt/lists" -o "Dir::State::status=$work/apt/status"
    -o "Dir::Cache=$work/apt" -o "Dir::Cache::archives=$work/apt/archives"
    -o Dir::Etc::parts=/dev/null -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends python3.11 libstdc++6
  for package in "$work"/apt/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
fi
# XNNPACK reads this, and crashes on an x86 host's.
printf 'processor\t: %d\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n' \
  $(seq 0 $(($(nproc --all) - 1))) >"$root/proc/cpuinfo"

"$python" -m uv pip install --quiet --python "$python" --python-platform aarch64-manylinux_2_36 --python-version 3.11 \
  --reinstall-package sarnets --target "$work/packages" "$repository"

cd "$work"
"$python" -m sarnets demo -o . >/dev/null 2>&1
detect=(-m sarnets detect simulated-scene.tif --ais simulated-ais.csv --screen -o)
"$python" "${detect[@]}" x86.geojson
PYTHONPATH="$work/packages" qemu-aarch64-static -cpu cortex-a72 -L "$root" "$root/usr/bin/python3.11" "${detect[@]}" aarch64.geojson

"$python" - <<'COMPARE'
import json

x86, arm = (
    sorted((feature["properties"] for feature in json.load(open(f"{name}.geojson"))["features"]), key=lambda s: s["ymin"])
    for name in ("x86", "aarch64")
)
assert len(x86) == len(arm) > 0, f"{len(x86)} ships on x86 and {len(arm)} on aarch64"
gap = max(abs(a[edge] - b[edge]) for a, b in zip(x86, arm) for edge in ("xmin", "ymin", "xmax", "ymax"))
assert gap < 1 and [ship["mmsi"] for ship in x86] == [ship["mmsi"] for ship in arm], f"boxes differ by {gap} px"
print(f"The same {len(arm)} ships on both, with edges within {gap:.2f} px")
COMPARE
