"""How and why an attempt ended. runs/verdict.rs explains the causes."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Optional

    from distgl_messages import Cause, End

# Each with the state and the usual exit code that it gives.
CAUSES = {
    "finished": ("succeeded", 0),
    "process_failed": ("failed", 1),
    "out_of_memory": ("failed", 137),
    "never_joined": ("failed", 4),
    "lost_contact": ("failed", 4),
    "supervisor_killed": ("failed", 4),
    "stop_requested": ("stopped", 99),
    "time_limit": ("timed out", 124),
}


def verdict(cause: "Cause", reason: str, code: "Optional[int]" = None, process: "Optional[int]" = None) -> "End":
    """Make the message that ends an attempt. `process` is the one to blame. Only a failure is ever tried again."""
    state, usual_code = CAUSES[cause]
    return {
        "type": "end",
        "verdict": {"state": state, "code": code or usual_code, "reason": reason, "process": process, "cause": cause},
        "is_final": state != "failed",
    }


def time_is_up(seconds: float) -> "End":
    """End a job that has reached its time limit."""
    return verdict("time_limit", f"it reached its time limit of {seconds:g} s")


def describe_exit(code: int) -> str:
    """Put an exit code, or minus a signal, into words."""
    if code >= 0:
        return f"exited with code {code}"
    import signal

    return "was killed by " + next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
