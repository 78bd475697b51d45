"""The lab's hosts, in pyinfra's form."""

import os


def _host(number: int) -> tuple[str, dict[str, object]]:
    return f"host{number}", {
        "ssh_hostname": f"10.77.0.{number}",
        "ssh_user": "ubuntu",
        "ssh_key": "/run/lab/id_ed25519",
        "ssh_known_hosts_file": "/run/lab/known_hosts",
        "ssh_allow_agent": False,
        "ssh_look_for_keys": False,
    }


master = [_host(1)]
worker = [_host(number) for number in range(2, int(os.environ["HOST_COUNT"]) + 1)]
