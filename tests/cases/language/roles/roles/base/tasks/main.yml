- name: Base, {{ flavour }}
  assert: { that: ["role_name == 'base'", "role_path == playbook_dir ~ '/roles/base'"] }
