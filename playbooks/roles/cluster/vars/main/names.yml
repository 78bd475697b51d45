# Names that all the roles use. The survey adds the facts `remembered`, `survey` and `cluster`.

# A task runs one function from files/ by giving these two to `command`, and setting the variables
# `call` and `request`. The answer is JSON, and starts with `changed_mark` if the node changed.
node_python:
  - "{{ ansible_python_interpreter if ansible_python_interpreter is match('/\\S+$') else '/usr/bin/python3' }}"
  - -I
  - "-"
node_program: "{{ lookup('template', 'call.py.j2') }}"
changed_mark: '{"changed": true'

state_folder: /var/lib/distgl

# The whole inventory's nodes, whatever the limit. The first is the master.
member_names: "{{ cluster_groups | select('in', groups) | map('extract', groups) | flatten | unique }}"
master_name: "{{ member_names[0] }}"
# A new worker needs its export and its name on the master, even if the limit leaves that out.
# The first selected node then does the master's share too.
acts_for: >-
  {{ [inventory_hostname]
     + ([master_name] if inventory_hostname == cluster.selected[0] and master_name not in cluster.selected else []) }}
master_survey: "{{ cluster.master_survey }}"
master_key: "{{ master_survey.home }}/.ssh/distgl_ed25519"

# The tags that this run includes. `python` and `dgl` need each other.
selected_parts: >-
  {{ ['system', 'network', 'ssh', 'nfs', 'python', 'dgl']
     if ['all', 'tagged'] | intersect(ansible_run_tags)
     else ansible_run_tags | list + (['python'] if 'dgl' in ansible_run_tags else []) }}
skipped_parts: "{{ ansible_skip_tags | list + (['python'] if 'dgl' in ansible_skip_tags else []) }}"

package_settings:
  framework: "{{ framework | string }}"
  dgl_version: "{{ dgl_version | string }}"
  pytorch_version: "{{ pytorch_version | string }}"
  python_version: "{{ python_version | string }}"
  python_executable: "{{ python_executable | default('', true) }}"
  extra_pip_packages: "{{ extra_pip_packages | default([], true) }}"
package_sources:
  pip_index_url: "{{ pip_index_url | default('', true) }}"
  pytorch_index_url: "{{ pytorch_index_url | default('', true) }}"
  dgl_find_links_url: "{{ dgl_find_links_url | default('', true) }}"
workspace_settings:
  workspace: "{{ workspace | string }}"
  sharing: "{{ 'existing' if shared_workspace | bool else 'cifs' if use_cifs | bool else 'nfs' }}"
  mount_src: "{{ mount_src | default('', true) | string }}"
  mount_domain: "{{ mount_domain | default('', true) | string }}"
  mount_ops: "{{ mount_ops | default('', true) | string }}"
