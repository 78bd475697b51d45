# What a user may set. The inventory and -e override all of it.
#
# `remembered` is what the last run recorded on the nodes, so that a later run without the same
# -e flags does not undo it. `fitting` has the versions for nodes that cannot run the usual ones.
# A path may start with ~, the login user's home on each node.

ansible_user: ubuntu

# dgl, pbg (PyTorch-BigGraph) or torch.
framework: "{{ remembered.framework | default('dgl') }}"
dgl_version: "{{ remembered.dgl_version | default(fitting.dgl_version | default('0.9.0')) }}"
pytorch_version: "{{ remembered.pytorch_version | default(fitting.pytorch_version | default('1.12.1')) }}"
python_version: "{{ remembered.python_version | default('3.9') }}"
# A Python that is already on the nodes, instead of apt's or uv's.
python_executable: "{{ remembered.python_executable | default('') }}"
extra_pip_packages: "{{ remembered.extra_pip_packages | default(['ogb', 'networkx']) }}"
# A requirements file on the controller, whose packages are added. The nodes remember what it held; empty forgets that.
requirements: null
# auto, false, or a version such as "12.1".
cuda: "{{ remembered.cuda | default('auto') }}"
virtualenv_path: "{{ remembered.virtualenv_path | default('~/venvs/dgl') }}"

workspace: "{{ workspace_path }}"
workspace_path: "{{ remembered.workspace | default('~/workspace') }}"
# True if all nodes already see the same workspace, so that there is nothing to mount.
shared_workspace: "{{ remembered.sharing | default('') == 'existing' and not use_cifs | bool }}"
use_cifs: "{{ remembered.sharing | default('') == 'cifs' }}"
mount_src: "{{ remembered.mount_src | default('') }}"
mount_domain: "{{ remembered.mount_domain | default('') }}"
mount_ops: "{{ remembered.mount_ops | default('') }}"
mount_username: ""
mount_password: ""

# Per host: the address at which the other nodes reach it. Empty finds it.
cluster_address: ""

# Each has a name, a list of public SSH keys, and perhaps `sudo: true`.
cluster_users: "{{ remembered.cluster_users | default([]) }}"
# A queue for `launch --via slurm`, with its controller on the master.
slurm: "{{ remembered.slurm | default(false) }}"
# A standalone Spark for `launch --via spark`.
spark: "{{ remembered.spark | default(false) }}"

extra_apt_packages: "{{ remembered.extra_apt_packages | default([]) }}"
apt_upgrade: true
# Also upgrade a loaded NVIDIA driver, and the kernel under it.
apt_upgrade_driver: false
# Seconds.
apt_lock_timeout: 900
reboot_timeout: 900

# Empty turns a source off. An empty pip_index_url means the one that pip is configured with.
pip_index_url: "{{ remembered.pip_index_url | default('') }}"
pytorch_index_url: "{{ remembered.pytorch_index_url | default('https://download.pytorch.org/whl/cpu') }}"
dgl_find_links_url: "{{ remembered.dgl_find_links_url | default('https://data.dgl.ai/wheels/repo.html') }}"
dgl_launch_script_url: >-
  {{ remembered.dgl_launch_script_url
     | default('https://raw.githubusercontent.com/dmlc/dgl/{version}/tools/launch.py') }}

# A folder on the controller, filled by `distgl wheelhouse`, to install from instead.
wheelhouse: ""
wheelhouse_architecture: x86_64
# The nodes' glibc. Empty serves all.
wheelhouse_glibc: ""

# Go on although a job is running.
distgl_force: false
# Tear down without asking.
distgl_yes: false

# After setup, the python3 on the PATH is the venv's, which may be what needs repair.
ansible_python_interpreter: /usr/bin/python3
# Without it, ansible-playbook writes each task's input, the CIFS password too, to the node's disk.
ansible_pipelining: true
