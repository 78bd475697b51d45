#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

from ..module_utils.words import join

module = AnsibleModule({"greeting": {"default": "hello"}, "whom": {}}, supports_check_mode=True)
module.exit_json(said=join(module.params["greeting"], module.params["whom"]), ansible_facts={"braces": "{{ 6 * 7 }}"})
