#!/usr/bin/python
import os
import pwd
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.notes import read

module = AnsibleModule(
    {"path": {"required": True}, "text": {"required": True}, "pause": {"type": "int", "default": 0}},
    supports_check_mode=True,
)
path, text = module.params["path"], module.params["text"]
time.sleep(module.params["pause"])
before = read(path)
if before != text and not module.check_mode:
    with open(path, "w") as file:
        file.write(text)
module.exit_json(
    changed=before != text,
    diff={"before": before, "after": text} if module._diff else {},
    user=pwd.getpwuid(os.geteuid()).pw_name,
    colour=os.environ.get("COLOUR"),
    no_log=module.no_log,
)
