"""The messages between a job's supervisors, and between the threads of each.

Only the type checker reads this file. It is never sent to a node.
"""

from typing import Any, Dict, List, Literal, Optional, TypedDict, Union

# runs/verdict.rs explains each.
Cause = Literal[
    "finished",
    "process_failed",
    "out_of_memory",
    "never_joined",
    "lost_contact",
    "supervisor_killed",
    "stop_requested",
    "time_limit",
]


class Hello(TypedDict):
    """The first message on a link. `life` is random, and new for each supervisor."""

    node: int
    life: str
    port: int


class Verdict(TypedDict):
    state: str
    code: int
    reason: str
    process: Optional[int]
    cause: Cause


class Stack(TypedDict):
    """`child` counts the Pythons below the process's outermost one, which is 0."""

    process: int
    child: int
    text: str


class OfAttempt(TypedDict, total=False):
    """A message that names its attempt means nothing to a later one."""

    attempt: int


class Start(OfAttempt):
    """An order from the first node: start those of these processes that are yours."""

    type: Literal["start"]
    processes: List[int]


class Order(OfAttempt):
    """From the first node: end what outlived the work; send your stacks; the work has saved, so end the services."""

    type: Literal["dismiss", "dump", "release"]


class End(OfAttempt):
    """The attempt is over and, if `is_final`, the run. Any node may say so."""

    type: Literal["end"]
    verdict: Verdict
    is_final: bool


class OfNode(OfAttempt):
    """A supervisor was first heard, or is gone, or all of its work has ended after a stop."""

    type: Literal["joined", "lost", "saved"]
    node: int


class Progress(OfAttempt):
    type: Literal["ready", "finished", "exited"]
    process: int


class Failed(OfAttempt):
    type: Literal["failed"]
    process: int
    code: int
    reason: str
    cause: Cause


class Stacks(OfAttempt):
    type: Literal["stacks"]
    node: int
    stacks: List[Stack]


class Waiting(OfAttempt):
    """Nothing is left here of the attempt `after`, which is 0 on a node that was brought back."""

    type: Literal["waiting"]
    node: int
    after: int
    verdict: Verdict
    phase: int
    busy_ports: List[int]


class Again(OfAttempt):
    """An order from the first node: begin this attempt. `attempts` are all so far, as the record lists them."""

    type: Literal["again"]
    next: Dict[str, Any]
    attempts: List[Dict[str, Any]]


Message = Union[Start, Order, End, OfNode, Progress, Failed, Stacks, Waiting, Again]
