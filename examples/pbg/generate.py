"""Writes a partitioned graph of users who follow others in their own small community.

torchbiggraph_import_from_tsv makes the same layout from your own edges, but pads each file to 150 MB.
"""

import itertools
import random
from pathlib import Path

import h5py

COMMUNITIES, MEMBERS, PARTITIONS = 100, 12, 4
TEST_EDGES = 2000

generator = random.Random(0)
users = generator.sample(range(COMMUNITIES * MEMBERS), COMMUNITIES * MEMBERS)
communities = [users[start : start + MEMBERS] for start in range(0, len(users), MEMBERS)]
edges = [edge for members in communities for edge in itertools.permutations(members, 2)]
generator.shuffle(edges)

for folder in ("entities", "train", "test"):
    Path("graph", folder).mkdir(parents=True, exist_ok=True)
for part in range(PARTITIONS):
    Path(f"graph/entities/entity_count_user_{part}.txt").write_text(f"{len(users) // PARTITIONS}\n")
for folder, share in (("test", edges[:TEST_EDGES]), ("train", edges[TEST_EDGES:])):
    for left, right in itertools.product(range(PARTITIONS), repeat=2):
        bucket = [edge for edge in share if (edge[0] % PARTITIONS, edge[1] % PARTITIONS) == (left, right)]
        with h5py.File(f"graph/{folder}/edges_{left}_{right}.h5", "w") as file:
            file.attrs["format_version"] = 1
            file["lhs"] = [one // PARTITIONS for one, _ in bucket]
            file["rhs"] = [other // PARTITIONS for _, other in bucket]
            file["rel"] = [0] * len(bucket)
