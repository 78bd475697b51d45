"""The program that `distgl partition` runs in the job's venv. Its argument is partition/mod.rs's struct as JSON."""

import importlib.util
import json
import os
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict


def main(options: "Dict[str, Any]") -> None:
    """Partition the graph, or exit with the reason why not."""
    # A job that is stopped still removes what it has half written.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    for package in ("dgl", "pandas"):
        if not importlib.util.find_spec(package):
            sys.exit(f"{sys.executable} has no {package}: name another venv with --venv, or add it to this one")
    import pandas as pd
    from distgl_graph import load_graph
    from distgl_input import InputError
    from distgl_parts import Destination, partition, report, write_ids

    name = options["name"]
    out = Destination(options["out"], name)
    try:
        out.check()
        graph, ids, classes = load_graph(options)
        with out.drafting():
            order = partition(graph, out.draft, options)
            write_ids(os.path.join(out.draft, f"{name}.ids.csv"), order, ids)
            if classes is not None:
                path = os.path.join(out.draft, f"{name}.classes.csv")
                pd.DataFrame({"class": classes}).to_csv(path, index_label="label")
            table = report(graph, order, os.path.join(out.draft, f"{name}.json"))
    except (InputError, OSError) as error:
        sys.exit(f"cannot partition: {error}")
    print(*table, sep="\n")
    print(f"wrote {out.config}, and each node's own id to {name}.ids.csv beside it")


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
