import tempfile

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    TRANSFERS_FILES = True

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        path = self._connection._shell.join_path(self._connection._shell.tmpdir, "echo")
        self._transfer_data(path, self._task.args["text"])
        self._fixup_perms2([self._connection._shell.tmpdir, path])
        upper = self._low_level_execute_command("tr a-z A-Z <" + path)["stdout"]
        user = self._low_level_execute_command("id -un")["stdout"].strip()
        with tempfile.NamedTemporaryFile() as back:
            self._connection.fetch_file(path, back.name)
            return {"text": upper, "user": user, "failed": open(back.name).read() != self._task.args["text"]}
