"""Runs one of PyTorch-BigGraph's commands, named by the first argument, with the plug-ins for HDFS."""

import importlib.metadata
import sys

from distgl_pbg_storage import register

if __name__ == "__main__":
    register()
    del sys.argv[0]
    commands = importlib.metadata.distribution("torchbiggraph").entry_points
    sys.exit(next(command for command in commands if command.name == sys.argv[0]).load()())
