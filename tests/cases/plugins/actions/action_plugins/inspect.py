from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        if self._task.args.get("refuse"):
            raise AnsibleActionFail("refused, as asked")
        render = self._templar.template
        return {
            "colour": render(task_vars["colour"]),
            "from_host": render(task_vars["said"]["stdout"]),
            "given": render(self._task.args["given"]),
            "names": [task_vars["hostvars"][host]["own_name"] for host in task_vars["groups"]["all"]],
            "ansible_facts": {"inspected": True},
        }
