"""Gives a job that is stopped time to save.

Its services get their SIGTERM only when the work on all nodes has ended, since saving may need them.
"""

import time
from _signal import SIGCONT, SIGKILL, SIGTERM  # type: ignore[import-not-found]

from distgl_ledger import send_signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Set

    from distgl_attempt import Attempt

LEFT_BEHIND = "a process that the job left behind"


def ask_to_end(processes: "Dict[int, int]") -> None:
    """A suspended process must go on to hear SIGTERM."""
    send_signal(processes, SIGTERM)
    send_signal(processes, SIGCONT)


def give_time_to_save(attempt: "Attempt") -> "List[str]":
    """Return once the processes have ended or were killed, with a sentence for each that was."""
    job, supervisor, peers = attempt.job, attempt.supervisor, attempt.peers
    began, family = time.monotonic(), attempt.ledger.track()
    owners = {pid: child for child in attempt.children for pid in child.own(family)}
    serving = {pid for pid, child in owners.items() if child.plan["duty"] != "work"}
    living = attempt.ledger.living(attempt.ledger.strays())
    ask_to_end({pid: started for pid, started in living.items() if pid not in serving})
    is_held = any(each["duty"] != "work" for each in job["processes"])
    saving: Set[int] = {job["node"], *(node for node, peer in peers.by_node.items() if peer.life)}
    while (living or (is_held and job["node"] == 0)) and not supervisor.must_kill:
        if time.monotonic() > began + job["stop_grace"]:
            break
        message = supervisor.next_message()
        if message and (message["type"] == "saved" or message["type"] == "lost"):
            saving.discard(message["node"])
        elif message and message["type"] == "release":
            saving.discard(0)
        living = attempt.ledger.living()
        if not any(pid in owners and pid not in serving for pid in living) and job["node"] in saving:
            saving.discard(job["node"])
            if job["node"]:
                peers.send({"type": "saved", "node": job["node"]})
        if is_held and not saving:
            is_held = False
            if not job["node"]:
                peers.send({"type": "release"})
            ask_to_end({pid: started for pid, started in living.items() if pid in serving})
    send_signal(living, SIGKILL)
    when = "at once" if supervisor.must_kill else f"after {job['stop_grace']:g} s"
    late = (pid for pid in living if not (is_held and pid in serving))
    labels = {owners[pid].plan["label"] if pid in owners else LEFT_BEHIND for pid in late}
    return [f"{label} on {supervisor.name} had not ended, and was killed {when}" for label in sorted(labels)]
