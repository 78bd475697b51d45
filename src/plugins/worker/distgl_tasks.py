"""Runs a module or an action plugin, as Ansible does once it has rendered the task."""

import sys
from typing import Any, Dict, Iterator, Optional

import ansible.utils.vars
from ansible.errors import AnsibleAction, AnsibleActionSkip, AnsibleError
from ansible.playbook.role import Role
from ansible.plugins import loader
from ansible.plugins.action import ActionBase
from ansible.template import Templar
from ansible.utils.display import Display
from distgl_peer import Peer

PLAIN_MODULE = "ansible.legacy.normal"
INTERPRETER = "ansible_python_interpreter"

Variables = Dict[str, Any]


def prepare() -> None:
    """Redirect what an action would otherwise settle with Ansible's own inventory."""
    execute_module = ActionBase._execute_module

    def with_hosts_python(self: Any, *given: Any, **options: Any) -> Any:
        # Asked only now, so that an action that runs no module causes no login.
        variables = dict(given[3] if len(given) > 3 else options.get("task_vars") or {})
        python = self._connection.own_python or self._connection.peer.ask("python")
        variables[INTERPRETER] = python
        variables["ansible_delegated_vars"] = {self._task.delegate_to: {INTERPRETER: python}}
        if len(given) > 3:
            return execute_module(self, *given[:3], variables, *given[4:], **options)
        return execute_module(self, *given, **dict(options, task_vars=variables))

    def register(self: Any, variables: Variables, layer: Any = None) -> None:
        if getattr(layer, "name", None) != "CACHEABLE_FACT":
            self._connection.set_variables.update(variables)
        else:
            self._connection.facts.update(variables)

    def refuse(self: Any, *given: Any, **options: Any) -> None:
        raise AnsibleError("under distgl, an action plugin cannot change the inventory: use add_host or group_by")

    ActionBase._execute_module = with_hosts_python
    ActionBase.register_host_variables = register
    ActionBase.add_host = ActionBase.add_group = refuse


def run(action: Any, peer: Peer, request: Variables) -> Any:
    handler_name = find_handler(request["name"])
    variables = {} if handler_name == PLAIN_MODULE else peer.variables()
    if variables and request["delegate"]:
        variables["ansible_delegated_vars"] = {request["delegate"]: variables["hostvars"].get(request["delegate"], {})}
    connection = fresh_connection(action._connection, request)
    Display().verbosity = request["verbosity"]
    handler = loader.action_loader.get(
        handler_name,
        task=make_task(action._task, request, variables),
        connection=connection,
        play_context=make_context(action._play_context, request, variables),
        loader=action._loader,
        templar=Templar(loader=action._loader, variables=variables),
        shared_loader_obj=loader,
    )
    try:
        result = handler.run(task_vars=variables)
    except AnsibleAction as ending:
        verdict = "skipped" if isinstance(ending, AnsibleActionSkip) else "failed"
        result = {"msg": str(ending), **ending.result, verdict: True}
    finally:
        action._loader.cleanup_all_tmp_files()
        handler.cleanup()
    return finished(result, connection)


def find_handler(name: str) -> str:
    module = loader.module_loader.find_plugin_with_context(name)
    named: Optional[str] = getattr(module, "action_plugin", None) if module.resolved else None
    return named or (name if loader.action_loader.has_plugin(name) else PLAIN_MODULE)


def fresh_connection(connection: Any, request: Variables) -> Any:
    connection.own_python = sys.executable if request["own_python"] else None
    connection.facts, connection.set_variables = {}, {}
    connection._shell.tmpdir = None
    connection._shell.set_options()
    if request["become_user"] not in (None, "root"):
        # Such a user may have no home.
        connection._shell.set_option("remote_tmp", "/var/tmp")
    return connection


def make_task(own: Any, request: Variables, variables: Variables) -> Any:
    task = own.copy()
    task.action, task.args = request["name"], request["arguments"]
    task.check_mode, task.diff, task.no_log = request["check_mode"], request["diff"], request["no_log"]
    task.delegate_to = request["delegate"]
    task.become, task.become_user = request["become_user"] is not None, request["become_user"]
    task.get_search_path = lambda: list(variables.get("ansible_search_path", []))
    if "role_path" in variables:
        # Many action plugins look there for the role's templates.
        task._role = Role()
        task._role._role_name, task._role._role_path = variables["role_name"], variables["role_path"]
    return task


def make_context(own: Any, request: Variables, variables: Variables) -> Any:
    context = own.copy()
    context.check_mode, context.diff, context.no_log = request["check_mode"], request["diff"], request["no_log"]
    context.become, context.become_user = request["become_user"] is not None, request["become_user"]
    context.remote_addr = request["delegate"] or variables.get("ansible_host")
    return context


def finished(result: Any, connection: Any) -> Any:
    if not isinstance(result, dict):
        return result
    if "add_host" in result or "add_group" in result:
        ActionBase.add_host(None)
    if connection.facts:
        result["ansible_facts"] = connection.facts
    result["_ansible_set_variables"] = connection.set_variables
    # From 2.19, warnings and errors are objects.
    cause = getattr(result.get("exception"), "event", None)
    if cause and result.get("failed") and not result.get("msg"):
        result["msg"] = ": ".join(causes(cause))
    for name in ("warnings", "deprecations"):
        if result.get(name) == []:
            del result[name]
    as_data = getattr(ansible.utils.vars, "transform_to_native_types", None)
    return as_data(result, redact=False) if as_data else result


def causes(event: Any) -> Iterator[str]:
    while event:
        yield event.msg.rstrip(".")
        event = event.chain and event.chain.event
