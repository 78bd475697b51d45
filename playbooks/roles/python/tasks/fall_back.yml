# Where the CUDA builds failed on any node, all take the CPU builds. The record keeps the next run from trying again.

- name: See whether the CUDA builds failed
  ansible.builtin.set_fact:
    setback: "{{ ('CUDA builds failed on ' ~ inventory_hostname ~ ': ' ~ said | truncate(600)) if failures else '' }}"
  vars:
    failures: "{{ [resolving, built, computed] | selectattr('rc', 'defined') | selectattr('rc', 'ne', 0) | list }}"
    progress: "resolving|downloading|fetching|building|installing|taking a|computing on [0-9]|the new environment"
    said: "{{ failures[0].stderr_lines | reject('match', progress) | map('trim') | join(' ') }}"

- name: Take the CPU builds
  vars:
    cause: "{{ cluster.selected | map('extract', hostvars, 'setback') | select | first | default('') }}"
  when: cause != ''
  block:
    - name: Warn about the cards
      ansible.builtin.debug:
        msg: "WARNING: {{ cluster.environment.fallback.warning | replace('{reason}', cause) }}"
      run_once: true

    - name: Plan the CPU builds
      ansible.builtin.set_fact:
        cluster: "{{ cluster | combine({'environment': cluster.environment.fallback | combine(given_up)}) }}"
      vars:
        given_up:
          fallback: {}
          cuda_failure: { attempt: "{{ cluster.environment.fallback.attempt }}", reason: "{{ cause }}" }

    - name: Build them
      ansible.builtin.include_tasks: build.yml
