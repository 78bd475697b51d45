"""Writes tiny wheels with the names and versions of real ones into a package index.

usage: stand_ins.py INDEX_FOLDER [NAME VERSION]

They accept every call, so tests of installing and switching take seconds. training.rs uses the real ones.
"""

import sys
import zipfile
from pathlib import Path

ANYTHING = """
class Anything:
    def __getattr__(self, name): return self
    def __call__(self, *arguments, **named): return self
    def __bool__(self): return False
def __getattr__(name):
    if name.startswith("__"): raise AttributeError(name)
    return Anything()
"""
FAILS_ON_HOST3 = """
import socket
def graph(edges):
    if socket.gethostname() == "host3": raise RuntimeError("Illegal instruction on host3")
"""
WHEELS = [
    # name, version, dependencies, code
    ("torch", "1.12.1", [], ""),
    ("torch", "2.1.1", [], ""),
    ("dgl", "0.9.0", ["numpy"], ""),
    ("dgl", "0.9.1", ["numpy"], FAILS_ON_HOST3),
    ("dgl", "1.1.3", ["numpy"], ""),
    ("numpy", "1.26.4", [], ""),
    ("numpy", "2.0.2", [], ""),
    ("networkx", "3.2.1", [], ""),
    ("ogb", "1.3.6", ["setuptools", 'backport; python_version == "3.9" and platform_system == "Linux"'], ""),
    ("backport", "1.0", [], ""),
    ("broken", "1.0", [], "raise OSError('libmissing.so: no such file')"),
    ("setuptools", "79.0.1", [], ""),
    ("torchbiggraph", "1.0.0", [], ""),
]


def write_wheel(index, name, version, dependencies=(), code=""):
    info = f"{name}-{version}.dist-info"
    files = {f"{name}/{module}.py": ANYTHING for module in ("nn", "distributed", "train")}
    files[f"{name}/__init__.py"] = f"__version__ = {version!r}\n{ANYTHING}{code}"
    requires = "".join(f"Requires-Dist: {dependency}\n" for dependency in dependencies)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    folder = Path(index, name)
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


if __name__ == "__main__":
    for wheel in [sys.argv[2:]] if sys.argv[2:] else WHEELS:
        write_wheel(sys.argv[1], *wheel)
