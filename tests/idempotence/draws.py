"""Draws tasks with random arguments, each with a random start state in a folder of its own.

What Ansible itself changes on every run, or foretells wrongly, is left out; the comments say what.
"""

from __future__ import annotations

import base64
import random
import shlex
from collections.abc import Callable, Sequence
from typing import Any

Arguments = dict[str, Any]

ROOT = "/srv/draws"
LINES = ["a=1", "a=2", "b = 1", "# a=1", "", "  c", "größe=3", "[x]", "a.*", "it's $HOME \\"]
MODES = ["0600", "0644", "0755", "4750", "u=rw,go=r", "g+w", "o-rwx", "a+X", "u+s,g=u"]
OWNERS = ["root", "ubuntu", "1000", "daemon"]
KEYS = [
    "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes([n]) * 32).decode() for n in range(3)
]


class Draw:
    """One task, and the shell commands that make its start state."""

    def __init__(self, seed: int, module: str, number: int) -> None:
        self.module, self.name = module, f"{module}{number}"
        self.dice = random.Random(f"{seed} {self.name}")
        self.folder = f"{ROOT}/{self.name}"
        self.path = f"{self.folder}/it"
        self.start: list[str] = []
        self.templates: dict[str, str] = {}
        self.arguments = MODULES[module](self)

    def one(self, *choices: Any) -> Any:
        return self.dice.choice(choices)

    def some(self, **choices: Sequence[Any]) -> Arguments:
        """Each argument is given four times in ten."""
        return {name: self.one(*values) for name, values in choices.items() if self.dice.random() < 0.4}

    def state(self) -> Arguments:
        return {"state": self.one("present", "present", "absent")}

    def attributes(self) -> Arguments:
        return self.some(mode=MODES, owner=OWNERS, group=OWNERS)

    def text(self, lines: Sequence[str] = LINES, endings: Sequence[str] = ("\n", "\n", "")) -> str:
        chosen = self.dice.choices(lines, k=self.dice.randrange(6))
        return "\n".join(chosen) + (self.one(*endings) if chosen else "")

    def place(self, text: str, *kinds: str) -> None:
        """Makes the task's path one of `kinds`."""
        write = f"printf %s {shlex.quote(text)} >"
        own = f"chown {self.one(*OWNERS)} it; chmod {self.one('600', '644', '755', '2775')} it"
        commands = {
            "nothing": "",
            "file": f"{write}it; {own}",
            "link": f"{write}target; ln -s target it; {own}",
            "folder": f"mkdir -p it/sub; {write}it/sub/file; {own}",
        }
        self.start.append(commands[self.one(*kinds)])


def file(draw: Draw) -> Arguments:
    state = draw.one("absent", "directory", "file", "link", "hard", "touch")
    fitting = {"absent": ["file", "link", "folder"], "directory": ["folder"]}.get(state, ["file", "link"])
    draw.place("text", *fitting, *["nothing"] * (state != "file"))
    draw.start.append("echo other >other")
    arguments = {"path": draw.path, "state": state}
    if state in ("link", "hard"):
        return arguments | {"src": f"{draw.folder}/other", "force": True}
    if state == "touch":  # It changes the times unless told to keep them.
        arguments |= {"access_time": "preserve", "modification_time": "preserve"}
    return arguments | draw.attributes() | (draw.some(recurse=[True]) if state == "directory" else {})


def copy(draw: Draw) -> Arguments:
    text = draw.text()
    draw.place(draw.one(text, draw.text()), "nothing", "file", "file", "link")
    source: Arguments = {"content": text}
    if draw.one(False, False, True):
        draw.start.append(f"printf %s {shlex.quote(text)} >source")
        source = {"src": f"{draw.folder}/source", "remote_src": True}
    options = draw.some(force=[True, False], backup=[True], follow=[True])
    return {"dest": draw.path, **source, **options, **draw.attributes()}


def template(draw: Draw) -> Arguments:
    text = draw.text()
    draw.place(draw.one(text, f"2{text}"), "nothing", "file", "file", "link")
    draw.templates[f"{draw.name}.j2"] = draw.one("", "{{ 1 + 1 }}") + text
    options = draw.some(force=[True, False], backup=[True], follow=[True], newline_sequence=["\n", "\r\n"])
    return {"src": f"{draw.name}.j2", "dest": draw.path, **options, **draw.attributes()}


def anchor(draw: Draw) -> Arguments:
    before, after = draw.one("BOF", "^b", "nowhere"), draw.one("EOF", "^b", "c$", "nowhere")
    return dict(draw.one({}, {"insertbefore": before}, {"insertafter": after}))


def lineinfile(draw: Draw) -> Arguments:
    draw.place(draw.text(), "nothing", "file", "file", "link")
    # The expression matches the line, as Ansible's manual asks.
    search = draw.one({}, {"regexp": draw.one("^a=", "^#? ?a=", r"\d$")}, {"search_string": "a="})
    arguments = {"path": draw.path, "line": draw.one("a=1", "a=3"), "create": True, **draw.state(), **search}
    options = draw.some(backup=[True], **({"firstmatch": [True]} if search else {}))
    return arguments | anchor(draw) | options | draw.attributes()


def blockinfile(draw: Draw) -> Arguments:
    block = "# BEGIN ANSIBLE MANAGED BLOCK\na=1\n# END ANSIBLE MANAGED BLOCK\n"
    draw.place(draw.text(endings="\n") + draw.one("", block) + draw.text(), "nothing", "file", "file", "link")
    arguments = {"path": draw.path, "block": draw.one("a=1", "a=1\n", "b\n\n c"), "create": True, **draw.state()}
    options = draw.some(marker=["<!-- {mark} -->"], prepend_newline=[True], append_newline=[True], backup=[True])
    return arguments | anchor(draw) | options | draw.attributes()


def replace(draw: Draw) -> Arguments:
    draw.place(draw.text(), "file", "file", "link")
    # No replacement matches its own expression in a new way.
    regexp, text = draw.one((r"^a=\d", "a=1"), (r"^# (\w)", r"\1"), (r"(\w) = ", r"\1="), ("^ +", ""), ("ö", "oe"))
    options = draw.some(after=[r"\[x\]"], before=["it's"], backup=[True])
    return {"path": draw.path, "regexp": regexp, "replace": text, **options, **draw.attributes()}


def ini_file(draw: Draw) -> Arguments:
    text = draw.text(["[x]", "[y]", "a = 1", "a=2", "; a = 3", "b = 1", "", "# note"])
    draw.place(text, "nothing", "file", "file", "link")
    value = draw.one({"value": "1"}, {"value": "two words"}, {"values": ["1", "2"]})
    switches = ("exclusive", "no_extra_spaces", "ignore_spaces", "modify_inactive_option", "follow")
    options = draw.some(section=["x", "x", "z"], backup=[True], **dict.fromkeys(switches, [True, False]))
    return {"path": draw.path, "option": draw.one("a", "b"), **value, **draw.state(), **options, **draw.attributes()}


def authorized_key(draw: Draw) -> Arguments:
    draw.place(draw.text([*KEYS, f"no-pty {KEYS[0]} old", "# note", ""]), "nothing", "file", "file")
    keys = "\n".join(draw.dice.sample(KEYS, draw.one(1, 1, 2)))
    options = draw.some(key_options=["no-pty", 'from="10.0.0.1",command="a b"'], comment=["old"], exclusive=[True])
    return {"user": "ubuntu", "path": draw.path, "manage_dir": False, "key": keys, **draw.state(), **options}


def known_hosts(draw: Draw) -> Arguments:
    draw.place(draw.text([f"one {KEYS[0]}", f"two {KEYS[1]}", "# note"], "\n"), "nothing", "file", "file")
    name = draw.one("one", "three", "[one]:2222")
    arguments = {"path": draw.path, "name": name, "key": f"{name} {draw.one(*KEYS[:2])}"}
    return arguments | draw.state() | draw.some(hash_host=[True])


def cron(draw: Draw) -> Arguments:
    entries = ["#Ansible: A\n* * * * * root true", "#Ansible: B\n@daily root true", 'A="true"', "# note"]
    draw.place("".join(f"{entry}\n" for entry in draw.dice.sample(entries, draw.one(1, 2, 3))), "nothing", "file")
    times = draw.some(minute=["*", "*/5"], hour=["3"], weekday=["1-5"], disabled=[True])
    kind = draw.one({"env": True}, {"special_time": "daily"}, times, times)
    job = {"name": draw.one("A", "B"), "job": draw.one("true", "true", "echo 'a b' >/dev/null")}
    return {"cron_file": draw.path, "user": "root", **job, **kind, **draw.state()}


def sysctl(draw: Draw) -> Arguments:
    text = draw.text(["vm.swappiness=1", "vm.swappiness = 10", "# note", "", "net.ipv4.tcp_rmem=1 2 3"])
    draw.place(text, "nothing", "file", "file")
    setting = {"name": draw.one("vm.swappiness", "net.ipv4.tcp_rmem"), "value": draw.one(1, "10", "1 2 3", True)}
    return {"sysctl_file": draw.path, "reload": False, **setting, **draw.state()}


def mount(draw: Draw) -> Arguments:
    points = [f"{draw.folder}/m", f"{draw.folder}/a b"]
    lines = [f"tmpfs {points[0]} tmpfs defaults 0 0", f"x {draw.folder}/a\\040b nfs ro", "# note", ""]
    draw.place(draw.text(lines, "\n"), "file")
    options = draw.some(opts=["ro", "size=1m,noauto"], boot=[False], dump=["1"], passno=["2"], backup=[True])
    state = draw.one("present", "present", "absent_from_fstab")
    return {"fstab": draw.path, "path": draw.one(*points), "src": "tmpfs", "fstype": "tmpfs", "state": state, **options}


def pam_limits(draw: Draw) -> Arguments:
    draw.place(draw.text(["* soft nofile 10", "ada\thard\tnofile\tunlimited # why", "# note", ""], "\n"), "file")
    limit = {"domain": draw.one("*", "ada"), "limit_type": draw.one("soft", "hard"), "limit_item": "nofile"}
    bound = draw.one({}, {"use_max": True}, {"use_min": True})
    return {"dest": draw.path, "value": draw.one("5", "10", "unlimited"), **limit, **bound, **draw.some(comment=["x"])}


def group(draw: Draw) -> Arguments:
    gid = 20000 + 2 * int(draw.name.removeprefix("group"))
    draw.start.append(draw.one("", f"groupadd --gid {gid} {draw.name}"))
    return {"name": draw.name, **draw.state(), **(draw.some(gid=[gid, gid + 1]) or {"system": True})}


def user(draw: Draw) -> Arguments:
    uid = 30000 + 2 * int(draw.name.removeprefix("user"))
    made = f"useradd --no-log-init -m -N --uid {uid} {draw.one('', '-G adm', '-G adm,disk -s /bin/bash -p x')}"
    draw.start.append(draw.one("", f"{made} {draw.name}", f"{made} {draw.name}"))
    options = draw.some(
        comment=["", "Ada L."],
        shell=["/bin/sh", "/bin/bash"],
        group=["users", "adm"],
        password=["x", "$6$salt$hash"],
        password_lock=[True],
        expires=[-1, 4102444800],
        remove=[True],
    )
    groups = draw.one({}, {"groups": draw.one(["adm"], ["disk", "tty"]), "append": draw.one(True, False)})
    return {"name": draw.name, "uid": draw.one(uid, uid, uid + 1), **draw.state(), **options, **groups}


MODULES: dict[str, Callable[[Draw], Arguments]] = {
    module.__name__: module
    for module in (
        *(file, copy, template, lineinfile, blockinfile, replace, ini_file),
        *(authorized_key, known_hosts, cron, sysctl, mount, pam_limits, group, user),
    )
}
