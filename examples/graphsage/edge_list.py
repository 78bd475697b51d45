"""Write a small community graph as `distgl partition` reads it: edges.csv, x.npy and y.npy.

Each node has a class, most edges stay inside a class, and features are a noisy
class centroid, so a GNN learns it in seconds. Nothing is downloaded.
"""

import numpy as np

NODES, CLASSES, DEGREE, DIM = 6000, 4, 5, 16

generator = np.random.default_rng(0)
labels = np.arange(NODES) % CLASSES
sources = np.arange(NODES).repeat(DEGREE)
same_class = generator.integers(NODES // CLASSES, size=len(sources)) * CLASSES + labels[sources]
anywhere = generator.integers(NODES, size=len(sources))
targets = np.where(generator.random(len(sources)) < 0.7, same_class, anywhere)
features = generator.normal(size=(CLASSES, DIM))[labels] + 3.0 * generator.normal(size=(NODES, DIM))

np.savetxt("edges.csv", np.column_stack([sources, targets]), "%d", ",", header="source,target", comments="")
np.save("x.npy", features)
np.save("y.npy", labels)
