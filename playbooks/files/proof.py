"""Takes one training step, and imports each project that is named. It runs in a new venv."""

import importlib.util
import re
import socket
import sys
import sysconfig
from pathlib import Path
from typing import Any

NOT_THE_PACKAGE = re.compile(r"_.*|(test|doc|example|benchmark|script|tool)s?|setup|conftest")


def modules_of(project: str) -> "list[str]":
    """The module of its own name, or else its outermost ones. None if a marker left it out, or it has only programs."""
    name = project.replace("-", "_")
    found = []
    for record in Path(sysconfig.get_path("purelib")).glob("*.dist-info/RECORD"):
        if record.parent.name.partition("-")[0].lower().replace(".", "_") == name:
            paths = re.findall(r"(?m)^([\w/]+?)(?:/__init__)?\.(?:py|(?:[\w-]+\.)so),", record.read_text("utf-8"))
            if not any(path[0] != "_" for path in paths) and ".pth," in record.read_text("utf-8"):
                paths = _editable_modules(name, record.with_name("top_level.txt"))
            found += [path.split("/") for path in paths if not NOT_THE_PACKAGE.fullmatch(path.partition("/")[0])]
    outermost = sorted({".".join(parts) for parts in found if len(parts) == min(map(len, found))})
    return [module for module in outermost if module.lower() == name] or outermost


def _editable_modules(name: str, listing: Path) -> "list[str]":
    """Its wheel holds only a pointer to its folder."""
    if listing.exists():
        return listing.read_text("utf-8").split()
    return [name] if importlib.util.find_spec(name) else []


def look_up(host: Any, port: Any, *rest: Any, usual: Any = socket.getaddrinfo, **named: Any) -> Any:
    """Some packages, such as ogb, ask the web for their latest release. Behind a firewall that would hang."""
    if port in (80, 443):
        raise socket.gaierror("the proof stays off the web")
    return usual(host, port, *rest, **named)


def train(framework: str) -> None:
    import torch

    # The trip through NumPy fails where NumPy and PyTorch do not match.
    features = torch.from_numpy(torch.rand(4, 3).numpy())
    if framework == "dgl":
        import dgl

        importlib.import_module("dgl.distributed")
        graph = dgl.graph(([0, 1, 2, 3], [1, 2, 3, 0]))
        model = importlib.import_module("dgl.nn").SAGEConv(3, 2, "mean")
        output = model(graph, features)
    else:
        if framework == "pbg":
            importlib.import_module("torchbiggraph.train")
        model = torch.nn.Linear(3, 2)
        output = model(features)

    before = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    output.sum().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    if torch.equal(before, torch.nn.utils.parameters_to_vector(model.parameters())):
        sys.exit("a training step left the model as it was")


socket.getaddrinfo = look_up
framework, *projects = sys.argv[1:]
if framework != "none":
    train(framework)
for project in projects:
    for module in modules_of(project):
        print(f"\n{project} is installed, but `import {module}` fails", flush=True)  # Read only after a crash.
        try:
            importlib.import_module(module)
        except BaseException as error:  # noqa: BLE001 - a package may raise anything, or exit with 0
            sys.exit(f"{project} is installed, but `import {module}` fails: {type(error).__name__}: {error}")
