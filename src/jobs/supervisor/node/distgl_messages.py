"""The messages between a job's supervisors, and between the threads of each.

Only the type checker reads this file. It is never sent to a node.
"""

from typing import List, Literal, Optional, TypedDict, Union

from distgl_peers import Link

# runs/verdict.rs explains each.
Cause = Literal[
    "finished", "process_failed", "never_joined", "lost_contact", "supervisor_killed", "stop_requested", "time_limit"
]
ProgressKind = Literal["ready", "finished", "exited"]


class Verdict(TypedDict):
    state: str
    code: int
    reason: str
    process: Optional[int]
    cause: Cause


class Start(TypedDict):
    """An order from the first node: start those of these processes that are yours."""

    type: Literal["start"]
    processes: List[int]


class Dismiss(TypedDict):
    """An order from the first node: end what still runs, since the work is done."""

    type: Literal["dismiss"]


class End(TypedDict):
    """The job is over. Any node may say so."""

    type: Literal["end"]
    verdict: Verdict


class Joined(TypedDict):
    """A node's first message to the first node."""

    type: Literal["joined"]
    node: int


class Progress(TypedDict):
    type: ProgressKind
    process: int


class Failed(TypedDict):
    type: Literal["failed"]
    process: int
    code: int
    reason: str


class Beat(TypedDict):
    """Shows that a link is alive."""

    type: Literal["beat"]


class Linked(TypedDict):
    """Hands a new link to the supervisor's loop. It never leaves its node."""

    type: Literal["linked"]
    link: Link
    node: int


Message = Union[Start, Dismiss, End, Joined, Progress, Failed, Beat]
Event = Union[Message, Linked]
