# Builds the venv beside the one in use. No node switches before all have proved the new one.

- name: Build the environment
  vars:
    venv: "{{ survey.virtualenv }}"
    python: "{{ '' if 'python' in lock and 'executable' not in survey.python else own_python }}"
    lock: "{{ cluster.environment.lock or (resolved.stdout | default('{}', true) | from_json).lock | default({}) }}"
    may_fall_back: "{{ cluster.environment.fallback | length > 0 }}"
    inbox: "inbox-{{ cluster.order.index(inventory_hostname) }}"
    venv_request:
      path: "{{ venv.path }}"
      store: "{{ venv.store }}"
      python: "{{ python }}"
      lock: "{{ lock }}"
      proof: "{{ lookup('file', 'proof.py') }}"
      inbox: "{{ inbox }}"
    found: "{{ inspected.stdout | default('{\"ready\": \"\", \"current\": false}') | from_json }}"
  block:
    - name: Create the store
      ansible.builtin.import_tasks: store.yml

    - name: Build it beside the one in use
      ansible.builtin.import_tasks: build.yml

    - name: Fall back on the CPU
      ansible.builtin.include_tasks: fall_back.yml
      when: may_fall_back and not ansible_check_mode

    - name: Tell that a new environment would be built
      ansible.builtin.debug:
        msg: "would install {{ cluster.environment.wanted.requirements | join(' ') }} into {{ venv.path }}"
      when: ansible_check_mode and not found.current
      changed_when: true

    - name: Replace the environment
      ansible.builtin.import_tasks: switch.yml
      when: not ansible_check_mode

# In .bashrc it goes first: the stock file returns early when ssh runs a command.
- name: Make it the login shell's Python
  ansible.builtin.blockinfile:
    path: "{{ survey.home }}/{{ startup_files[survey.shell] | default('.profile') }}"
    block: "{{ lookup('template', 'shell_profile.j2') }}"
    marker: "# {mark} distgl"
    insertbefore: BOF
    create: true
    mode: u+rw

- name: Warn about the login shell
  ansible.builtin.debug:
    msg: >-
      WARNING: {{ survey.user }}'s shell, {{ survey.shell }}, reads no file when ssh runs a command, so
      `ssh {{ inventory_hostname }} python` is not the venv's; `chsh -s /bin/bash` mends that
  when: survey.shell not in startup_files

- name: Record the versions
  become: true
  vars:
    chosen:
      python_version: "{{ cluster.python_version }}"
      virtualenv_path: "{{ virtualenv_path }}"
      cuda_failure: "{{ cluster.environment.cuda_failure }}"
      dgl_launch_script_url: "{{ dgl_launch_script_url | default('', true) | replace(dgl_version | string, '{version}') }}"
    venv_settings: "{{ package_settings | combine(package_sources, chosen) }}"
  block:
    # Only the user may read it, as an index's URL can hold a login.
    - name: Record the user's versions
      ansible.builtin.copy:
        dest: "{{ user_records }}/python.json"
        content: "{{ record | to_nice_json }}\n"
        owner: "{{ survey.uid | string }}"
        mode: "0600"
      vars:
        record:
          version: 1
          settings: "{{ venv_settings }}"
          virtualenvs: "{{ recalled.virtualenvs | combine({survey.virtualenv.path: venv_settings}) }}"
      diff: false

    - name: Record them as the cluster's
      ansible.builtin.copy:
        dest: "{{ state_folder }}/python.json"
        content: "{{ {'version': 2, 'user': survey.user, 'settings': public_settings} | to_nice_json }}\n"
        mode: "0644"
      vars:
        public_settings: >-
          {{ venv_settings | to_json | regex_replace('(?<=://)[^/"]*@|[?][^ "=]+=[^ "]*', '') | from_json }}
      when: "'python.json' in recalled.leads"
