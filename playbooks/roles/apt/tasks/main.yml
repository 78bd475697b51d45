# One refresh, one upgrade and one install for all the selected parts.

- name: Bring apt's packages up to date
  become: true
  vars:
    upgrades: "{{ 'system' in cluster.parts and distgl_command != 'restart' and apt_upgrade | bool }}"
    missing: "{{ cluster.missing_packages[inventory_hostname] }}"
    venv_package: "python{{ cluster.python_version }}-venv"
    pinned: "{{ pinning.stdout | default('{}') | from_json }}"
  when: upgrades or missing | length > 0
  block:
    # sshd starts first. `cloud-init status --wait` would wait for ever where cloud-init never runs.
    - name: Wait for cloud-init, which rewrites apt's sources on the first boot
      ansible.builtin.command: systemctl list-jobs --no-legend cloud-config.service cloud-final.service
      register: booting
      until: "'cloud-' not in booting.stdout | default('')"
      retries: "{{ apt_lock_timeout | int // 3 + 1 }}"
      delay: 3
      when: survey.cloud_init and survey.systemd and not ansible_check_mode
      changed_when: false
      failed_when: false

    # Unlike the apt module, this does not fail on one dead mirror, which offline nodes all have.
    - name: Refresh apt's lists
      ansible.builtin.command: apt-get update -o Acquire::Retries=1 -o Acquire::http::Timeout=20
      environment:
        LC_ALL: C
      register: refreshed
      until: "'Could not get lock' not in refreshed.stderr"
      retries: "{{ apt_lock_timeout | int // 3 + 1 }}"
      delay: 3
      changed_when: false
      failed_when: "'Could not get lock' in refreshed.stderr"

    - name: Warn about apt's sources
      ansible.builtin.debug:
        msg: "WARNING: apt could not read all its sources, and goes on with what it has:\n{{ refreshed.stderr }}"
      when: refreshed.rc | default(0) != 0 or 'Failed to fetch' in refreshed.stderr | default('')

    - name: Ask apt for the missing packages
      ansible.builtin.command:
        argv: "{{ ['apt-cache', 'policy'] + missing }}"
      environment:
        LC_ALL: C
      register: offered
      when: missing | length > 0 and not ansible_check_mode
      changed_when: false

    - name: Note the packages that apt lacks
      ansible.builtin.set_fact:
        apt_lacks: >-
          {{ missing | reject('in', offered.stdout
             | regex_findall('(?m)^([^ :]+):$(?s:.) +Installed: .*(?s:.) +Candidate: [0-9]')) | list }}
      when: "'stdout' in offered"

    - name: Refuse packages that apt lacks
      ansible.builtin.fail:
        msg: "apt has no {{ lacking | join(', ') }} on this node. Give the node an apt mirror that it can reach."
      vars:
        # uv supplies a Python.
        lacking: "{{ apt_lacks | default([]) | reject('eq', venv_package) | list }}"
      when: lacking | length > 0

    - name: Use the time that apt takes
      ansible.builtin.import_role:
        name: python
        tasks_from: head_start

    - name: Keep the upgrade off a loaded NVIDIA driver and its kernel
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: drivers.pin
        request: { check: "{{ ansible_check_mode }}" }
      when: upgrades and survey.has_nvidia_driver and not apt_upgrade_driver | bool
      register: pinning
      changed_when: pinning.rc == 0 and (pinning.stdout | from_json).changed
      check_mode: false

    - name: Warn about the driver
      ansible.builtin.debug:
        msg: "WARNING: {{ pinned.warnings | join('\nWARNING: ') }}"
      when: pinned.warnings | default([]) | length > 0

    - name: Upgrade apt packages
      ansible.builtin.apt:
        upgrade: dist
        lock_timeout: "{{ apt_lock_timeout }}"
      environment: "{{ pinned.variables | default({}) }}"
      when: upgrades and not ansible_check_mode and not (wheelhouse and 'Failed to fetch' in refreshed.stderr)

    - name: Install apt packages
      ansible.builtin.apt:
        name: "{{ missing | reject('in', apt_lacks) | list }}"
        install_recommends: false
        lock_timeout: "{{ apt_lock_timeout }}"
      when: apt_lacks is defined and missing != apt_lacks

    # On a fresh node apt has no lists yet, and its module would fail on unknown names.
    - name: Tell what apt would do
      ansible.builtin.command: apt-get --simulate dist-upgrade
      register: simulated
      when: ansible_check_mode
      check_mode: false
      changed_when: missing | length > 0 or pinned.upgrades | default(simulated.stdout is search('(?m)^Inst '))
