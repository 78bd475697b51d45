# A role's defaults end with its play, but facts reach the playbooks that follow, such as that of --with.

- name: Keep the cluster's variables for later playbooks
  ansible.builtin.set_fact:
    workspace: "{{ survey.workspace.path }}"
    virtualenv_path: "{{ survey.virtualenv.path }}"
    framework: "{{ package_settings.framework }}"
    dgl_version: "{{ package_settings.dgl_version }}"
    pytorch_version: "{{ package_settings.pytorch_version }}"
    python_version: "{{ cluster.python_version }}"
    cuda: "{{ package_settings.cuda }}"
    extra_pip_packages: "{{ package_settings.extra_pip_packages }}"
    extra_apt_packages: "{{ option_settings.extra_apt_packages }}"
    cluster_users: "{{ option_settings.cluster_users }}"
    slurm: "{{ option_settings.slurm }}"
    spark: "{{ option_settings.spark }}"
    use_cifs: "{{ workspace_settings.sharing == 'cifs' }}"
    shared_workspace: "{{ workspace_settings.sharing == 'existing' }}"
    cluster_address: "{{ cluster.nodes[inventory_hostname].address }}"
    cluster_master: "{{ master_name }}"
