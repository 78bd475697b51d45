"""The start of every call's program. It imports this folder's files from the text that follows it."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class Importer:
    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        # Subclassing importlib.abc.Loader would add a slow import to every call.
        return ModuleSpec(name, self) if name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(self.sources[name], name + ".py", "exec"), vars(module))


def install(sources: "dict[str, str]") -> None:
    if sys.version_info < (3, 8):
        sys.exit("setting up a cluster needs Python 3.8 or later, as in Ubuntu 20.04")
    sys.meta_path.insert(0, Importer(sources))
