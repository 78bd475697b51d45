"""Records real Ansible's answers to the cases in this folder.

Usage: run it with the Python that ansible-core is installed for. To add a case, append
`{"text": ...}` to a file in cases/, or make a folder in inventories/ with a `sources` file
and perhaps a `patterns` file.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible._internal._datatag._tags import Origin
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.splitter import parse_kv
from ansible.plugins.inventory.ini import InventoryModule
from ansible.plugins.loader import init_plugin_loader

HERE = Path(__file__).resolve().parent


def read_arguments(text: str, is_command: bool) -> list[Any]:
    pairs = parse_kv(text, check_raw=is_command)
    free_form = pairs.pop("_raw_params", None)
    return [pairs, free_form]


def answer(read: Callable[[str], Any], text: str) -> str | None:
    """The result's repr, or None if Ansible refuses the text."""
    try:
        return repr(read(text))
    except Exception:  # noqa: BLE001
        return None


def record_cases(name: str, read: Callable[[str], Any]) -> None:
    path = HERE / "cases" / f"{name}.jsonl"
    texts = [json.loads(line)["text"] for line in path.read_text().split("\n") if line]
    cases = [{"text": text, "ansible": answer(read, text)} for text in texts]
    path.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases))


def record_inventory(folder: Path) -> None:
    sources = (folder / "sources").read_text().split()
    command = [str(Path(sys.executable).with_name("ansible-inventory")), "--playbook-dir=play"]
    command += [f"--inventory={source}" for source in sources]

    def run(*flags: str) -> str:
        return subprocess.check_output([*command, *flags], cwd=folder, text=True)

    paths = [source if "," in source else str(folder / source) for source in sources]
    inventory = InventoryManager(DataLoader(), paths)
    patterns = folder / "patterns"
    expected = {
        "list": json.loads(run("--list")),
        "graph": run("--graph").splitlines(),
        "yaml": run("--list", "--yaml").splitlines(),
        "groups": repr(inventory.get_groups_dict()),
        "patterns": {
            pattern: answer(inventory.get_hosts, pattern)
            for pattern in (patterns.read_text().splitlines() if patterns.exists() else [])
        },
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    init_plugin_loader()
    record_cases("yaml", lambda text: DataLoader().load(text))
    record_cases("arguments", lambda text: read_arguments(text, is_command=False))
    record_cases("commands", lambda text: read_arguments(text, is_command=True))
    ini = InventoryModule()
    ini._origin = Origin(description="a case")
    record_cases("ini_values", lambda text: ini._parse_value(text.strip()))
    for inventory_folder in sorted((HERE / "inventories").iterdir()):
        record_inventory(inventory_folder)
