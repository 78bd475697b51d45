# The variables that Ansible sets itself.
# lab: light 2
# runs: first
# flags: --skip-tags nothing -f 7
- name: Magic
  hosts: all
  gather_facts: false
  vars: { of_play: 1 }
  tasks:
    - name: Values
      run_once: true
      assert:
        that:
          - inventory_hostname == 'host1' and inventory_hostname_short == 'host1' and group_names == ['master']
          - "groups == {'all': ['host1', 'host2'], 'ungrouped': [], 'master': ['host1'], 'worker': ['host2']}"
          - hostvars.host2.ansible_host == '10.77.0.2' and hostvars.host2.group_names == ['worker']
          - hostvars.host2.of_play is undefined and hostvars | list == ['host1', 'host2']
          - playbook_dir == '/run/lab/work' and inventory_dir == playbook_dir
          - inventory_file == playbook_dir ~ '/inventory.ini' and ansible_inventory_sources | list == [inventory_file]
          - ansible_play_name == 'Magic' and ansible_play_batch == ansible_play_hosts
          - not ansible_check_mode and not ansible_diff_mode and ansible_verbosity == 0 and ansible_forks == 7
          - ansible_run_tags | list == ['all'] and ansible_skip_tags | list == ['nothing']
          - ansible_version.major == 2 and ansible_version.full is version('2.21', '>=')
          - ansible_role_names == [] and ansible_play_role_names == [] and role_path is undefined
          - ansible_search_path == [playbook_dir] and ansible_playbook_python is string
          - ansible_user == 'ubuntu' and ansible_connection == 'ssh'
          - lookup('vars', 'of_play') == 1 and vars['of_play'] == 1
