- include_tasks: check.yml
  vars: { include_parameter: include_parameter, extra: include_parameter }
