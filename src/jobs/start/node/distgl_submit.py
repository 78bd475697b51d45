"""The primitive that stores a job with all that starts it, and hands it to a scheduler."""

import json
import os
import sys
import time

import distgl_queue
import distgl_records
from distgl_core import Call, RefusedError, raw
from distgl_create import choose_ports, first_attempt
from distgl_json import pack
from distgl_permissions import create_file
from distgl_queue_files import ORDER, PRIVATE, PROGRAM, TICKET, QueuedRun
from distgl_system import names_in, native, readable, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

    Json = Dict[str, Any]

LOADER = """
import sys
for name, source in MODULES:
    sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec"), sys.modules[name].__dict__)
sys.modules["distgl_" + sys.argv[1]].main(*sys.argv[2:])
"""


def write_private(run: QueuedRun, name: str, content: bytes, *, is_secret: bool = False) -> None:
    """Write a file that only the owner can read. Some mounts ignore modes, and a secret is not left on those."""
    with open(os.open(run.path(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if is_secret and os.fstat(file.fileno()).st_mode & 0o077:
            raise RefusedError(
                f"the job has secrets, and {readable(run.workspace)} cannot keep a file from other users"
            )
        file.write(content)


def discard(run: QueuedRun) -> None:
    """Remove a run that no scheduler has."""
    run.remove_private()
    for name in names_in(run.folder):
        remove(os.path.join(run.folder, name))
    distgl_records.remove_empty_folders(run.folder, keep_top=False)


def submit(
    call: Call,
    spec: "Json",
    nodes: "List[Json]",
    ticket: "Json",
    order: "Json",
    modules: "List[List[str]]",
    arguments: "List[str]",
) -> "Json":
    """Record a run, and queue it. `nodes` stand in for those that it will get, and `order` is for its driver."""
    call.must_finish = True
    workspace = native(order["workspace"])
    run = QueuedRun(workspace, distgl_records.take_number(call, order["workspace"]))
    if ticket["swept"] and not spec.get("label"):
        spec["label"] = f"sweep-{run.number}"
    made = first_attempt(spec, order["id"], run.number, nodes, choose_ports(spec, [], lambda _: True))
    record: Json = dict(made["run"], nodes=[], processes=[], files=[], attempts=[], via=ticket["via"])
    ticket.update(job=None, submitted=time.time())
    order.update(via=ticket["via"], slots=len(nodes), python=sys.executable, arguments=arguments)
    own = {TICKET: ticket, "spec.json": spec, "run.json": record}
    texts = {name: json.dumps(content, indent=2, ensure_ascii=False) + "\n" for name, content in own.items()}
    try:
        os.mkdir(run.path(PRIVATE), 0o700)
        distgl_records.write_run(workspace, run.number, texts, [])
        os.close(create_file(run.path(ticket["via"] + ".log"), os.stat(workspace)))
        write_private(run, PROGRAM, raw(f"MODULES = {modules!a}\n{LOADER}"))
        write_private(run, ORDER, pack(order), is_secret=bool(order["secrets"] or order["masked"]))
        driver = [sys.executable, "-IS", run.path(PROGRAM), "driver", workspace, str(run.number)]
        ticket["job"], remarks = distgl_queue.scheduler(ticket["via"]).submit(run, driver, arguments)
    except (OSError, RefusedError):
        discard(run)
        raise
    run.write(TICKET, ticket)
    distgl_queue.start_watcher(workspace)
    return {"run": record, "job": ticket["job"], "remarks": remarks}
