# Names that all the roles use. The survey adds the facts `remembered`, `fitting`, `recalled`, `survey` and `cluster`.

# Every call of a function in files/ is a task of this form. src/provision/calls.rs tests that it is,
# and that its request fits the function's signature.
#
#   ansible.builtin.command:
#     argv: "{{ node_python }}"
#     stdin: "{{ node_program }}"
#   vars:
#     call: FILE.FUNCTION
#     request: { PARAMETER: VALUE }
#   register: NAME
#   changed_when: NAME.rc == 0 and (NAME.stdout | from_json).changed
node_python:
  - "{{ ansible_python_interpreter if ansible_python_interpreter is match('/\\S+$') else '/usr/bin/python3' }}"
  - -IS
  - "-"
node_program: "{{ lookup('template', 'call.py.j2') }}"

# files/memory.py describes what it holds.
state_folder: /var/lib/distgl
user_records: "{{ state_folder }}/users/{{ survey.user }}"

# The whole inventory's nodes, whatever the limit. The first is the master.
member_names: >-
  {{ cluster_groups | select('in', groups) | map('extract', groups) | flatten | unique | reject('in', retired_nodes) | list }}
# Those that `distgl remove` names.
retired_nodes: []
master_name: "{{ member_names[0] }}"
# A new worker needs its export and its name on the master, even if the limit leaves that out.
# The first selected node then does the master's share too.
acts_for: >-
  {{ [inventory_hostname]
     + ([master_name] if inventory_hostname == cluster.selected[0] and master_name not in cluster.selected else []) }}
master_survey: "{{ cluster.master_survey }}"
master_key: "{{ master_survey.home }}/.ssh/distgl_ed25519"

package_settings:
  framework: "{{ framework | string }}"
  dgl_version: "{{ dgl_version | string }}"
  pytorch_version: "{{ pytorch_version | string }}"
  python_version: "{{ python_version | string }}"
  python_executable: "{{ python_executable | default('', true) }}"
  extra_pip_packages: "{{ extra_pip_packages | default([], true) }}"
  cuda: "{{ cuda | string | lower }}"
  project: "{{ remembered.project | default('') }}"
requirements_source: { kind: requirements, path: "{{ requirements }}", extras: [], groups: [], left_out: [] }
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
option_settings:
  slurm: "{{ slurm | bool }}"
  spark: "{{ spark | bool }}"
  cluster_users: "{{ cluster_users | default([], true) }}"
  extra_apt_packages: >-
    {{ extra_apt_packages.replace(',', ' ').split() if extra_apt_packages is string else extra_apt_packages | default([], true) }}
