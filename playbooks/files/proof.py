"""Takes one training step. It runs in a new venv, as an import alone proves nothing."""

import importlib
import sys

import torch

framework = sys.argv[1]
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
