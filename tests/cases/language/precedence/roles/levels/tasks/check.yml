- vars: { block: block, task: block }
  block:
    - name: Each level
      vars: { task: task, included: task }
      assert: { that: "lookup('vars', item) == item" }
      loop: [role_default, inventory_group, all_file, group_file, inventory_host, host_file, play, vars_file,
             role_var, block, task, included, fact, parameter, include_parameter, extra]
    - { name: A variable is templated where it is used, assert: { that: "lazy == 'block'" } }
