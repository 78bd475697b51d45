"""Storage plug-ins for PyTorch-BigGraph that serve hdfs:// and webhdfs://.

They leave the files' contents to PyTorch-BigGraph's own file storages, which hand h5py whatever stands for a path.
"""

import contextlib
import json

from distgl_back_ends import BACK_ENDS
from distgl_pbg_folder import Folder
from distgl_storage import MissingError
from torchbiggraph.checkpoint_storage import CHECKPOINT_STORAGES, AbstractCheckpointStorage, FileCheckpointStorage
from torchbiggraph.graph_storages import (
    EDGE_STORAGES,
    ENTITY_STORAGES,
    RELATION_TYPE_STORAGES,
    AbstractEdgeStorage,
    AbstractEntityStorage,
    AbstractRelationTypeStorage,
    FileEdgeStorage,
)
from torchbiggraph.util import CouldNotLoadData

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, Dict, Iterator, List, NoReturn, Optional

VERSION, CONFIG, STATS = "checkpoint_version.txt", "config.json", "training_stats.json"
# `hdfs dfs` removes a file before it renames the new one to that name. Meanwhile this one holds the version.
NEXT_VERSION = ".checkpoint_version.next"


def partition_name(version: int, entity: str, partition: int) -> str:
    """Name a partition's file as PyTorch-BigGraph does."""
    return f"embeddings_{entity}_{partition}.v{version}.h5"


def model_name(version: int) -> str:
    """Name the model's file as PyTorch-BigGraph does."""
    return f"model.v{version}.h5"


@contextlib.contextmanager
def loading() -> "Iterator[None]":
    """Only a file that HDFS says is missing may count as absent, since training then starts it afresh."""
    try:
        yield
    except MissingError as error:
        raise CouldNotLoadData(str(error)) from None


class OpenFile(FileCheckpointStorage, FileEdgeStorage):
    """The file storages, on one file that is open already."""

    def __init__(self, file: "IO[bytes]") -> None:
        self.get_entity_partition_file = self.get_model_file = self.get_edges_file = lambda *_: file


class Input:
    """What the storages of an imported graph share. Training only reads it."""

    def __init__(self, url: str) -> None:
        self.folder = Folder(url)
        self.counts: Optional[Dict[str, str]] = None

    def refuse(self, *_: object) -> "NoReturn":
        raise NotImplementedError(f"import the graph into a local folder, and then copy that to {self.folder.url}")

    prepare = save_count = save_names = save_edges_by_appending = refuse

    def read_text(self, name: str) -> str:
        with loading():
            return self.folder.read_text(name)


class Entities(Input, AbstractEntityStorage):
    def has_count(self, entity: str, partition: int) -> bool:
        return f"entity_count_{entity}_{partition}.txt" in self.folder.sizes_if_any()

    def load_count(self, entity: str, partition: int) -> int:
        if self.counts is None:
            with loading():
                self.counts = self.folder.read_texts("entity_count_")
        name = f"entity_count_{entity}_{partition}.txt"
        return int(self.counts.get(name) or self.read_text(name))

    def has_names(self, entity: str, partition: int) -> bool:
        return f"entity_names_{entity}_{partition}.json" in self.folder.sizes_if_any()

    def load_names(self, entity: str, partition: int) -> "Any":
        return json.loads(self.read_text(f"entity_names_{entity}_{partition}.json"))


class RelationTypes(Input, AbstractRelationTypeStorage):
    def has_count(self) -> bool:
        return "dynamic_rel_count.txt" in self.folder.sizes_if_any()

    def load_count(self) -> int:
        return int(self.read_text("dynamic_rel_count.txt"))

    def has_names(self) -> bool:
        return "dynamic_rel_names.json" in self.folder.sizes_if_any()

    def load_names(self) -> "Any":
        return json.loads(self.read_text("dynamic_rel_names.json"))


class Edges(Input, AbstractEdgeStorage):
    def has_edges(self, left: int, right: int) -> bool:
        return f"edges_{left}_{right}.h5" in self.folder.sizes_if_any()

    def get_number_of_edges(self, left: int, right: int) -> "Any":
        with loading(), self.folder.fetched(f"edges_{left}_{right}.h5") as copy:
            return OpenFile(copy).get_number_of_edges(left, right)

    def load_chunk_of_edges(self, left: int, right: int, *chunk: "Any", **options: "Any") -> "Any":
        with loading(), self.folder.fetched(f"edges_{left}_{right}.h5") as copy:
            return OpenFile(copy).load_chunk_of_edges(left, right, *chunk, **options)


class Checkpoints(AbstractCheckpointStorage):
    """A version exists once checkpoint_version.txt names it, which rank 0 sees to after all ranks have stored theirs.

    Rank 0 also removes and copies the other ranks' files, so that this takes few calls and has a last step.
    """

    def __init__(self, url: str) -> None:
        self.folder = Folder(url)
        self.found = self.folder.sizes_if_any()
        self.entities: Dict[str, Any] = {}
        self.stats: Optional[str] = None

    def names(self, version: int) -> "List[str]":
        """List a version's files."""
        return [model_name(version)] + [
            partition_name(version, entity, partition)
            for entity, settings in self.entities.items()
            for partition in range(settings["num_partitions"])
        ]

    @contextlib.contextmanager
    def opened(self, version: int, name: str) -> "Iterator[OpenFile]":
        """Version 0 stands for no checkpoint, so its files are not asked for in vain."""
        if version == 0 and name not in self.found:
            raise CouldNotLoadData(name)
        with loading(), self.folder.fetched(name) as copy:
            yield OpenFile(copy)

    def prepare(self) -> None:
        """Readers call this too, so the folder is made in `save_config`."""

    def save_config(self, config_json: str) -> None:
        """Rank 0 starts its training with this."""
        self.entities = json.loads(config_json)["entities"]
        self.folder.make()
        if NEXT_VERSION in self.found and VERSION not in self.found:
            self.folder.write_text(VERSION, f"{self.load_version()}\n")
        self.folder.write_text(CONFIG, config_json)

    def load_config(self) -> str:
        with loading():
            return self.folder.read_text(CONFIG)

    def load_version(self) -> int:
        name = next((name for name in (VERSION, NEXT_VERSION) if name in self.found), None)
        return int(self.folder.read_text(name).strip() or 0) if name else 0

    def save_version(self, version: int) -> None:
        if version > 1:
            self.folder.write_text(NEXT_VERSION, f"{version}\n")
        self.folder.write_text(VERSION, f"{version}\n")
        # Only now, so that an epoch which is repeated after a kill is not counted twice.
        if self.stats is not None:
            self.folder.write_text(STATS, self.stats)

    def append_stats(self, stats_json: "List[str]") -> None:
        self.stats = "".join([*self.load_stats(), *(f"{line}\n" for line in stats_json)])

    def load_stats(self) -> "Iterator[str]":
        if self.stats is None:
            self.stats = self.folder.read_text(STATS) if STATS in self.found else ""
        yield from self.stats.splitlines(keepends=True)

    def save_entity_partition(self, version: int, entity: str, partition: int, *content: "Any") -> None:
        with self.folder.writing(partition_name(version, entity, partition)) as copy:
            OpenFile(copy).save_entity_partition(version, entity, partition, *content)

    def load_entity_partition(self, version: int, entity: str, partition: int, **options: "Any") -> "Any":
        with self.opened(version, partition_name(version, entity, partition)) as file:
            return file.load_entity_partition(version, entity, partition, **options)

    def save_model(self, version: int, *content: "Any") -> None:
        with self.folder.writing(model_name(version)) as copy:
            OpenFile(copy).save_model(version, *content)

    def load_model(self, version: int) -> "Any":
        with self.opened(version, model_name(version)) as file:
            return file.load_model(version)

    def drop_model(self, version: int) -> None:
        self.folder.remove([*self.names(version), NEXT_VERSION])

    def copy_version_to_snapshot(self, version: int, epoch: int) -> None:
        """HDFS has no links, so a snapshot holds copies."""
        self.folder.make(f"epoch_{epoch}")
        for name in self.names(version):
            with self.folder.fetched(name) as copy:
                self.folder.store(f"epoch_{epoch}/{name}", copy)
        self.folder.write_text(f"epoch_{epoch}/{VERSION}", f"{version}\n")
        self.folder.remove([NEXT_VERSION])

    def leave_to_last_step(self, *_: object) -> None:
        """`drop_model` and `copy_version_to_snapshot` do all of it."""

    drop_entity_partition = leave_to_last_step
    prepare_snapshot = copy_entity_partition_to_snapshot = copy_model_to_snapshot = leave_to_last_step


def register() -> None:
    """Make PyTorch-BigGraph use them."""
    for registry, storage in (
        (CHECKPOINT_STORAGES, Checkpoints),
        (EDGE_STORAGES, Edges),
        (ENTITY_STORAGES, Entities),
        (RELATION_TYPE_STORAGES, RelationTypes),
    ):
        for scheme in BACK_ENDS:
            registry.register(scheme, storage)
