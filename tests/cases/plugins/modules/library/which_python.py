#!/usr/bin/python
import sys

from ansible.module_utils.basic import AnsibleModule

AnsibleModule({}, supports_check_mode=True).exit_json(python=sys.executable)
