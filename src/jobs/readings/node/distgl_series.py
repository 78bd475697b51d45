"""Keeps a series of readings short, by merging the older ones."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

    Json = Dict[str, Any]

MOST_READINGS = 300
# So many of the latest stay as they are, and the rest become about `OLDER`.
RECENT, OLDER = 60, 120
# These are averaged over time. Of all else the highest value is kept, so no peak of memory is lost.
RATES = ("cpu", "received", "sent", "gpu")


def merge_usage(parts: "List[Json]", weights: "List[float]") -> "Json":
    """Merge what one node, card or process used in several spans of time."""
    merged = {}
    for name in {name for part in parts for name in part}:
        known = [(part[name], weights[place]) for place, part in enumerate(parts) if part.get(name) is not None]
        if known and name in RATES:
            merged[name] = round(sum(value * weight for value, weight in known) / sum(it for _, it in known), 2)
        elif known:
            merged[name] = max(value for value, _ in known)
    return merged


def merge(readings: "List[Json]") -> "Json":
    """Make one reading of several that follow each other."""
    weights = [reading["seconds"] for reading in readings]
    merged = {"time": readings[-1]["time"], "seconds": round(sum(weights), 2)}
    merged["node"] = merge_usage([reading["node"] for reading in readings], weights)
    for kind in ("processes", "cards"):
        names = {name for reading in readings for name in reading[kind]}
        merged[kind] = {name: merge_usage([it[kind].get(name, {}) for it in readings], weights) for name in names}
    return merged


def shorten(readings: "List[Json]") -> "List[Json]":
    """Merge all but the latest readings into spans of about equal length."""
    older = readings[:-RECENT]
    width = sum(reading["seconds"] for reading in older) / OLDER
    spans: Dict[int, List[Json]] = {}
    passed = 0.0
    for reading in older:
        spans.setdefault(int((passed + reading["seconds"] / 2) / width), []).append(reading)
        passed += reading["seconds"]
    return [merge(spans[place]) for place in sorted(spans)] + readings[-RECENT:]
