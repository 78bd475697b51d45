"""Reads a node's NVIDIA cards and their driver. It needs no executor, so that a playbook can use it too."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

    Json = Dict[str, Any]

# Without persistence mode, nvidia-smi wakes each card in turn, which takes seconds.
PATIENCE_SECONDS = 20
PCI_DEVICES = "/sys/bus/pci/devices"
NVIDIA, DISPLAY_CLASSES = "0x10de", ("0x0300", "0x0302")
CARD_FIELDS = ["index", "uuid", "name", "driver_version", "memory.total"]
NO_VALUE = ("[N/A]", "N/A", "[Not Supported]", "[Insufficient Permissions]")
# The last branch that serves the cards up to Volta.
WIDEST_BRANCH = 580

CHECK_THE_CARD = "`sudo dmesg | grep -i xid` names the fault; reboot, and if it comes back, reseat or replace the card"


class ToolError(Exception):
    """nvidia-smi gave no usable answer. `code` is None if it never ended."""

    def __init__(self, code: "Optional[int]", output: str) -> None:
        super().__init__(output)
        self.code, self.output = code, output


def read(*, with_users: bool = False) -> "Json":
    """Give the `cards`, the `driver`'s version, the processes that are their `users`, and a `problem`.

    A problem is None, or has a `detail`, a `fix` and a `kind`: `no_driver` for a card that was never set up, and
    `broken` for an nvidia-smi that fails. A node with neither a card nor nvidia-smi starts no process.
    """
    found: Json = {"cards": [], "driver": None, "users": [], "problem": None}
    program = _program()
    if program is None:
        return dict(found, problem=_without_program(_pci_drivers()))
    try:
        rows = _card_rows(program)
        cards = [_card(row) for row in rows]
        users = _users(program) if with_users else []
    except ToolError as error:
        detail, fix = _explain(error, _pci_drivers())
        return dict(found, problem={"kind": "broken", "detail": detail, "fix": fix})
    return dict(found, cards=cards, driver=rows[0]["driver_version"], users=users)


def read_load() -> "Tuple[Dict[str, Json], List[Json]]":
    """Give what each card does now, by its UUID, and the cards' users. Raises ToolError."""
    program, cards = _program(), {}
    if program is None:
        return {}, []
    for row in _query(program, "gpu", ["index", "uuid", "utilization.gpu", "memory.used", "memory.total"]):
        index, load, used, total = (_number(value) for name, value in row.items() if name != "uuid")
        sizes = {"gpu_memory": used and used << 20, "gpu_memory_total": total and total << 20}
        cards[row["uuid"]] = {"index": index or 0, "gpu": load, **sizes}
    return cards, _users(program)


def _program() -> "Optional[str]":
    paths = (os.path.join(folder, "nvidia-smi") for folder in [*os.get_exec_path(), "/usr/bin"] if folder)
    return next((path for path in paths if os.access(path, os.X_OK)), None)


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "replace").strip()
    except OSError:
        return ""


def _names(folder: str) -> "List[str]":
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def _pci_drivers() -> "List[str]":
    """Name the kernel module that holds each card, if any. A card that is lent to a virtual machine is left out."""
    drivers = []
    for name in _names(PCI_DEVICES):
        device = f"{PCI_DEVICES}/{name}"
        if _text(f"{device}/vendor") == NVIDIA and _text(f"{device}/class").startswith(DISPLAY_CLASSES):
            link = f"{device}/driver"
            drivers.append(os.path.basename(os.readlink(link)) if os.path.islink(link) else "")
    return [driver for driver in drivers if driver != "vfio-pci"]


def _run(*argv: str) -> "Tuple[int, str]":
    """Give a program's exit code and both of its streams."""
    import signal
    import subprocess

    try:
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
    except OSError as error:
        return 127, str(error)
    try:
        output = process.communicate(timeout=PATIENCE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        # Nothing waits for it: stuck in the driver, it outlives even this signal.
        os.killpg(process.pid, signal.SIGKILL)
        raise ToolError(None, "") from None
    return process.returncode, output.decode("utf-8", "replace")


def _query(program: str, subject: str, fields: "List[str]") -> "List[Dict[str, str]]":
    """Give the rows of a query, each by the names in the header."""
    code, output = _run(program, f"--query-{subject}={','.join(fields)}", "--format=csv")
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    header, *rows = [line.split(", ") for line in lines] or [[]]
    names = [name.partition(" [")[0] for name in header]
    # Beside the rows of the sound cards, a failed one gets a sentence, and the exit code may be 0.
    strays = [line for line in lines if line.count(", ") != len(names) - 1]
    if code or strays or fields[0] not in names:
        raise ToolError(code, "\n".join(strays if strays and fields[0] in names else lines))
    return [{name: row[place] for place, name in enumerate(names)} for row in rows]


def _card_rows(program: str) -> "List[Dict[str, str]]":
    try:
        rows = _query(program, "gpu", [*CARD_FIELDS, "compute_cap"])
    except ToolError as error:
        # Drivers before about 510 do not know that field.
        if "is not a valid field" not in error.output:
            raise
        rows = _query(program, "gpu", CARD_FIELDS)
    if not rows:
        raise ToolError(0, "No devices were found")
    return rows


def _card(row: "Dict[str, str]") -> "Json":
    is_sick = any(value.startswith("[") and value not in NO_VALUE for value in row.values())
    if is_sick or not row["index"].isdecimal() or not row.keys() >= set(CARD_FIELDS):
        raise ToolError(0, ", ".join(row.values()))
    capability = row.get("compute_cap", "")
    return {
        "index": int(row["index"]),
        "uuid": row["uuid"],
        "name": row["name"],
        "memory_mib": _number(row["memory.total"]),
        "compute_capability": capability if capability[:1].isdecimal() else None,
    }


def _number(value: str) -> "Optional[int]":
    number = value.partition(" ")[0]
    return int(number) if number.isdecimal() else None


def _users(program: str) -> "List[Json]":
    """List the processes that compute on a card. One in another container has no `user` and no `program`."""
    import pwd

    try:
        rows = _query(program, "compute-apps", ["gpu_uuid", "pid", "used_memory"])
    except ToolError as error:
        if error.code != 0:
            raise
        # Where it cannot list processes, or finds none, it may say so in words.
        return []
    users = []
    for row in (row for row in rows if row.get("pid", "").isdecimal()):
        try:
            user: Optional[str] = pwd.getpwuid(os.stat(f"/proc/{row['pid']}").st_uid).pw_name
        except (OSError, KeyError):
            user = None
        users.append(
            {
                "card": row["gpu_uuid"],
                "pid": int(row["pid"]),
                "user": user,
                "program": _text(f"/proc/{row['pid']}/comm") or None,
                # The header spells `used_memory` in another way.
                "memory_mib": _number(list(row.values())[-1]),
            }
        )
    return users


def _without_program(drivers: "List[str]") -> "Optional[Json]":
    if not drivers:
        return None
    cards = f"it has {len(drivers)} NVIDIA card(s)"
    if "nvidia" in drivers:
        branch = _text("/sys/module/nvidia/version").partition(".")[0] or "BRANCH"
        package = f"nvidia-utils-{branch}-server" if _system() == "ubuntu" else "nvidia-smi"
        detail, fix = f"{cards} and a driver, but no nvidia-smi", f"`sudo apt-get install {package}`"
    else:
        detail, fix = f"{cards} and no driver", _how_to_install(drivers)
    return {"kind": "no_driver", "detail": detail, "fix": fix}


def _explain(error: ToolError, drivers: "List[str]") -> "Tuple[str, str]":
    """Give the detail and the fix."""
    if error.code is None:
        return f"nvidia-smi gave no answer in {PATIENCE_SECONDS} s, so a card may have failed", CHECK_THE_CARD
    words = " ".join(error.output.split())[:300] or f"exit code {error.code}"
    if "version mismatch" in words:
        fix = "reboot: the driver was upgraded while its old module was loaded. `apt-mark hold` prevents that"
    elif "couldn't communicate" in words or "No devices were found" in words:
        fix = (
            "the driver has no module for this kernel, or Secure Boot refused it, or it does not serve the card. "
            + _how_to_install(drivers)
            + ("" if drivers else ". The PCI bus shows no NVIDIA card: if that is right, remove nvidia-smi instead")
        )
    elif error.code == 4:
        fix = "let this user read and write /dev/nvidia*"
    elif error.code == 8:
        fix = "attach the card's power cables"
    elif error.code in (12, 127):
        fix = "install the driver's packages again, all of one version"
    else:
        fix = CHECK_THE_CARD
    return f"nvidia-smi fails: {words}", fix


def _system() -> str:
    """Name the distribution whose packages this one has."""
    lines = (line.partition("=") for line in _text("/etc/os-release").splitlines())
    names = " ".join(value for name, _, value in lines if name in ("ID", "ID_LIKE"))
    return next((name for name in ("ubuntu", "debian") if name in names), "")


def _how_to_install(drivers: "List[str]") -> str:
    system, kernel = _system(), os.uname()[2]
    if system == "ubuntu":
        step = f"Run `sudo apt-get install {ubuntu_packages(kernel, _branches(), _names('/var/lib/dpkg/info'))}`"
    elif system == "debian":
        packages = f"linux-headers-{kernel} nvidia-kernel-dkms nvidia-smi libcuda1"
        step = f"With contrib, non-free and non-free-firmware in apt's sources, run `sudo apt-get install {packages}`"
    else:
        step = "Install NVIDIA's driver"
    if "nouveau" in drivers:
        step += ", put `blacklist nouveau` in a file in /etc/modprobe.d, run `sudo update-initramfs -u`"
    return step + ", and reboot"


def _branches() -> "List[int]":
    """List the branches of Ubuntu's drivers for servers that apt knows."""
    try:
        names = _run("apt-cache", "pkgnames", "nvidia-utils-")[1].split()
    except ToolError:
        return []
    parts = (name.split("-")[2:] for name in names)
    return [int(part[0]) for part in parts if part[1:] == ["server"] and part[0].isdecimal()]


def ubuntu_packages(kernel: str, branches: "List[int]", dpkg_files: "List[str]") -> str:
    """Name the driver with ready, signed modules that follow the kernel's metapackage."""
    branch = WIDEST_BRANCH if WIDEST_BRANCH in branches else max(branches, default=WIDEST_BRANCH)
    flavour = kernel.split("-", 2)[-1]
    rolling = (name for name in dpkg_files if name.startswith(f"linux-image-{flavour}-hwe-") and name.endswith(".list"))
    flavour = next((name[len("linux-image-") : -len(".list")] for name in rolling), flavour)
    server = f"{branch}-server"
    return f"linux-modules-nvidia-{server}-{flavour} nvidia-headless-no-dkms-{server} nvidia-utils-{server}"
