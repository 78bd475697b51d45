#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.lending import OWNER

AnsibleModule({}).exit_json(owner=OWNER)
