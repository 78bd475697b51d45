"""Keeps an apt upgrade off NVIDIA's driver and the kernel. Runs as root.

A new driver does not work under the old loaded module, and a new kernel may have no module. `apt-mark hold` would
outlast a killed run, so the pins are in settings that only this run's upgrade reads.
"""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from node import Failure, Json, read_text, run, warn, write_atomically

FOLDER = Path("/run/distgl-apt")
KEPT = re.compile(
    r"(?!.*container)(.*nvidia|cuda-drivers|libcuda1|libcudadebugger|libnv(cuvid|optix|sdm)|libxnvctrl)"
    r"|linux-(?!base|doc|firmware|libc-dev|sound)"
)


def pin(check: bool) -> Json:
    """Gives the `variables` for apt, and whether it still has `upgrades` to make under them."""
    listing = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Architecture} ${Version}\n")
    rows = [line.split() for line in listing.splitlines()]
    pins = [
        f"Package: {name}{'' if architecture == 'all' else ':' + architecture}\n"
        f"Pin: version {version}\nPin-Priority: 1001\n"
        for status, name, architecture, version in (row for row in rows if len(row) == 4)
        if status == "installed" and KEPT.match(name)
    ]
    installed = {row[1] for row in rows if row[0] == "installed"}
    with tempfile.TemporaryDirectory(dir="/run") as passing:
        folder = Path(passing) if check else FOLDER
        folder.mkdir(exist_ok=True)
        write_atomically(folder / "preferences", "\n".join([*pins, read_text("/etc/apt/preferences")]).encode())
        write_atomically(folder / "apt.conf", f'Dir::Etc::Preferences "{folder}/preferences";\n'.encode())
        variables = {"APT_CONFIG": str(folder / "apt.conf")}
        touched = _touched(variables)
    at_stake = [name for name in touched if name in installed and KEPT.match(name)]
    if at_stake:
        raise Failure(
            f"the apt upgrade would change {', '.join(at_stake)} under the loaded NVIDIA driver; "
            "allow that with `-e apt_upgrade_driver=true`, or skip the upgrade with `-e apt_upgrade=false`"
        )
    waiting = [name for name in _touched({}) if name in installed and KEPT.match(name)]
    if waiting:
        warn(
            f"NVIDIA's driver is loaded, so apt leaves {', '.join(waiting)} alone; "
            "`-e apt_upgrade_driver=true` upgrades them, and `distgl restart` must follow"
        )
    return {"variables": variables, "upgrades": bool(touched)}


def _touched(variables: dict[str, str]) -> list[str]:
    return re.findall(r"(?m)^(?:Inst|Remv) ([^\s:]+)", run("apt-get", "--simulate", "dist-upgrade", env=variables))
