import os


def read(path):
    return open(path).read() if os.path.exists(path) else ""
