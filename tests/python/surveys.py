"""Made-up answers of playbooks/files/survey.py: healthy nodes, which a test changes in one respect."""


def network(*addresses, inventory_ip=None, cluster_ip="", arrived_at=""):
    """One interface, with a /24, for each address. The first has the default route."""
    interfaces = [(address, f"eth{number}") for number, address in enumerate(addresses)]
    routes = [
        {"destination": address.rpartition(".")[0] + ".0", "prefix": 24, "interface": name, "source": address}
        for address, name in interfaces
    ]
    return {
        "inventory_ip": addresses[0] if inventory_ip is None else inventory_ip,
        "cluster_address": cluster_ip,
        "cluster_ip": cluster_ip,
        "arrived_at": arrived_at,
        "addresses": [
            {"address": address, "interface": name, "is_first": True, "is_global": name != "lo"}
            for address, name in [("127.0.0.1", "lo"), *interfaces]
        ],
        "routes": [{**route, "destination": "0.0.0.0", "prefix": 0} for route in routes[:1]] + routes,
    }


def survey(name, address, workspace=(), virtualenv=(), **changes):
    return {
        "warnings": [],
        "name": name,
        "names": [f"{name}-host"],
        "user": "ubuntu",
        "uid": 1000,
        "gid": 1000,
        "home": "/home/ubuntu",
        "architecture": "x86_64",
        "glibc": "2.31",
        "network": network(address),
        "port": 22,
        "host_keys": [],
        "installed": [],
        "jobs": [],
        "systemd": True,
        "people": {"ids": {}, "uids": [0, 1000], "gids": [0, 1000]},
        "spark": {"is_ours": False, "has_other_command": False, "is_busy": False},
        "has_people": False,
        "has_master_key": True,
        "slurm": {"is_ours": False, "foreign": "", "version": "", "jobs": []},
        "gpus": {"cards": [], "driver": None, "problem": None},
        "python": {},
        "workspace": {
            "path": "/home/ubuntu/workspace",
            "real": "/home/ubuntu/workspace",
            "mount": None,
            "exists": False,
            "usable": False,
            "files": [],
            "previous": "",
            "others_mounts": {},
            "others_exports": [],
            **dict(workspace),
        },
        "virtualenv": {
            "path": "/home/ubuntu/venvs/dgl",
            "foreign": False,
            "other_owner": "",
            "room": 50 << 30,
            "lock": {},
            **dict(virtualenv),
        },
        **changes,
    }
