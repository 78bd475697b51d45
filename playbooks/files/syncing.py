"""The two long steps of `distgl env sync`: the master resolves, and each node builds."""

from __future__ import annotations

from pathlib import Path

import builder
import environment
import handover
import locks
import packages
import pylock
import web
import wheels
from earlier import Earlier
from node import Json, read_text
from project import forget_logins


def resolve(request: Json, own: Json) -> Json:
    """`request` is for `wheels.resolve`. `own` has what the lock must remember beside."""
    pool = Path(request["store"], "wheels")
    earlier = Earlier(pool, environment.current_of(request["store"]))
    lock, wanted = earlier.lock, request["wanted"]
    # A folder may have been edited or pushed since, which only resolving tells.
    bundle, chosen = pool / locks.bundle(wanted), pylock.parse(read_text(pool / lock.get("pylock", "none")))[1]
    has_folders = bundle.exists() and any(package.folder for package in chosen)
    is_whole = bool(lock) and earlier.files.keys() == set(locks.files(lock))
    is_fit = is_whole and ("python" in lock) == request["brings_python"] and not has_folders and not request["upgrade"]
    if not (is_fit and locks.holds(lock, wanted, request["sources"], {})):
        lock = wheels.resolve(**request)["lock"]
    forget_logins(bundle)
    Path(request["store"], "index").write_text(web.without_login(request["sources"]["pip_index_url"]), encoding="utf-8")
    names = {packages.release(name)[0] for name in lock["wheels"]}
    # The training step goes through NumPy.
    framework = "none" if not {"torch", "numpy"} <= names else "dgl" if "dgl" in names else "torch"
    return {"lock": {**lock, **own, "framework": framework}}


def install(target: environment.Target, sources: packages.Sources, door: handover.Door) -> Json:
    """Returns the proven venv as `ready`."""
    store, lock = Path(target["store"]), target["lock"]
    (store / "wheels").mkdir(parents=True, exist_ok=True)
    found = environment.inspect(target, check=False)
    if found["ready"]:
        return found
    inbox, tools = Path(found["inbox"]), [lock[key] for key in locks.TOOLS if key in lock]
    kept = builder.kept(target)
    lacking = [it for it in locks.files(lock) if it not in kept and not locks.is_intact(store / "wheels" / it, lock)]
    handover.fetch(door, lacking, lock, inbox)
    for name in set(tools) & set(lacking):  # The next sync needs them again.
        (inbox / name).replace(store / "wheels" / name)
    return builder.build(target, sources)
