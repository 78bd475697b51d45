#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

known = ["src", "dest", "checksum", "_original_basename", "follow"]
AnsibleModule({name: {"type": "raw"} for name in known}).exit_json(ping="own copy")
