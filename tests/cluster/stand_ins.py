"""Writes tiny wheels with the names and versions of real ones into a package index.

usage: stand_ins.py INDEX_FOLDER [cuda | NAME VERSION ['' CODE]]

They accept every call, so tests of installing and switching take seconds. training.rs uses the real ones.
"""

import re
import sys
import zipfile
from pathlib import Path

ANYTHING = """
class Anything:
    def __getattr__(self, name): return self
    def __call__(self, *arguments, **named): return self
    def __matmul__(self, other): return self
    def __ne__(self, other): return False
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
NEEDS_CUDA = """
import os
folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
if not any(os.path.exists(f"{folder}/libcusparse.so") for folder in folders):
    raise OSError("libcusparse.so: cannot open shared object file")
def graph(edges):
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        if os.path.exists("/etc/sick-card"): raise RuntimeError("CUDA error: Error 802: system not yet initialized")
        with open("/tmp/computed-on", "w") as file: file.write(os.environ["CUDA_VISIBLE_DEVICES"])
    return Anything()
"""
LIBRARIES = ("cuda_runtime", "cuda_nvrtc", "cublas", "cusparse", "curand", "nvjitlink")
CUDA_WHEELS = [
    ("torch", "1.12.1+cu116", [], ""),
    ("dgl_cu116", "0.9.0", ["numpy"], NEEDS_CUDA),
    ("dgl", "1.1.3+cu121", ["numpy"], NEEDS_CUDA),
    *((f"nvidia_{library}_cu{major}", f"{major}.0", [], "") for library in LIBRARIES for major in (11, 12)),
]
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
    ("crashing", "1.0", [], "import os; os.abort()"),
    ("setuptools", "79.0.1", [], ""),
    ("torchbiggraph", "1.0.0", [], ""),
]


def write_wheel(index, name, version, dependencies=(), code=""):
    info = f"{name}-{version}.dist-info"
    package = re.sub(r"_cu\d+$", "", name)
    files = {f"{package}/{module}.py": ANYTHING for module in ("nn", "distributed", "train")}
    files[f"{package}/__init__.py"] = f"__version__ = {version!r}\n{ANYTHING}{code}"
    if package.startswith("nvidia_"):
        library = package[len("nvidia_") :]
        files = {f"nvidia/{library}/lib/lib{library}.so": ""}
    requires = "".join(f"Requires-Dist: {dependency}\n" for dependency in dependencies)
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    folder = Path(index, name.replace("_", "-"))
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


if __name__ == "__main__":
    for wheel in {(): WHEELS, ("cuda",): CUDA_WHEELS}.get(tuple(sys.argv[2:]), [sys.argv[2:]]):
        write_wheel(sys.argv[1], *wheel)
