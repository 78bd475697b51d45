# Each variable is named after the level that must win; every lower level sets it too.
# runs: first
# flags: -e extra=extra -e @vars/extra.yml -e '{"from_json": [1]}'
- hosts: all
  gather_facts: false
  vars: { play: play, vars_file: play, extra: play, lazy: "{{ task }}" }
  vars_files: ["vars/{{ 'file' }}.yml", [vars/missing.yml, vars/fallback.yml]]
  pre_tasks:
    - include_vars: included.yml
    - set_fact: { fact: fact, parameter: fact }
  roles:
    - { role: levels, parameter: parameter, include_parameter: parameter }
  tasks:
    - name: A role's variables stay for the play, but not its parameters
      assert: { that: ["role_default == 'role_default'", "role_var == 'role_var'", "parameter == 'fact'"] }
    - name: The other sources
      assert: { that: ["from_file == 'extra'", "from_json == [1]", fallback, "replaced == {'b': 2}"] }
    - name: Among groups, depth and then priority and then name decide
      assert: { that: ["by_depth == 'child'", "by_name == 'second'", "by_priority == 'early'"] }
