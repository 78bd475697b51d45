# The file that each shell reads even when ssh runs a single command.
startup_files:
  bash: .bashrc
  zsh: .zshenv
  fish: .config/fish/conf.d/distgl.fish
  csh: .cshrc
  tcsh: .cshrc

# Empty where uv supplies the Python.
own_python: >-
  {{ survey.python.executable
     | default('' if apt_lacks | default([]) | length > 0 else '/usr/bin/python' ~ cluster.python_version) }}
build_sources:
  pip_index_url: "{{ package_sources.pip_index_url }}"
  pytorch_index_url: "{{ cluster.environment.source_changes.pytorch_index_url | default(package_sources.pytorch_index_url) }}"
  dgl_find_links_url: "{{ package_sources.dgl_find_links_url }}"
uploaded: "{{ master_survey.virtualenv.store }}/wheelhouse"
# For `wheels.resolve`.
resolve_request:
  store: "{{ survey.virtualenv.store }}"
  python: "{{ own_python }}"
  # If one node needs uv's Python, all take it.
  brings_python: >-
    {{ cluster.selected | map('extract', hostvars) | map(attribute='apt_lacks', default=[]) | flatten | length > 0 }}
  machine: "{{ cluster.environment.machine }}"
  wanted: "{{ cluster.environment.wanted }}"
  sources: "{{ build_sources }}"
  constraints: "{{ cluster.environment.constraints }}"
  wheelhouse: "{{ uploaded if wheelhouse else '' }}"
  workspace: "{{ survey.workspace.path }}"
  upgrade: false
