- name: Record whether the cluster has Spark
  ansible.builtin.copy:
    dest: "{{ state_folder }}/spark.json"
    content: "{{ spark_record | to_nice_json }}\n"
    mode: "0644"
  vars:
    spark_record: >-
      {{ {'version': 1, 'settings': {'spark': option_settings.spark}}
         | combine({'user': cluster.spark.user} if option_settings.spark else {}) }}
  when: cluster.spark.action != ''

- name: Stop Spark and remove its files
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: spark.undo
    request: { check: "{{ ansible_check_mode }}" }
  register: spark_undone
  changed_when: spark_undone.rc == 0 and (spark_undone.stdout | from_json).changed
  check_mode: false
  when: cluster.spark.action == 'undo'

- name: Set up Spark
  when: cluster.spark.action == 'converge'
  block:
    - name: Install Spark
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: spark_release.install
        request:
          pip_index_url: "{{ package_sources.pip_index_url }}"
          check: "{{ ansible_check_mode }}"
      register: spark_installed
      changed_when: spark_installed.rc == 0 and (spark_installed.stdout | from_json).changed
      check_mode: false

    - name: Choose Spark's secret
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: spark.choose_secret
        request: { renew: "{{ cluster.spark.renews_secret }}" }
      register: spark_secret
      changed_when: spark_secret.rc == 0 and (spark_secret.stdout | from_json).changed
      check_mode: false
      delegate_to: "{{ master_name }}"
      run_once: true
      no_log: true

    - name: Write Spark's settings
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: spark.configure
        request:
          user: "{{ cluster.spark.user }}"
          address: "{{ cluster.nodes[inventory_hostname].address }}"
          master_address: "{{ cluster.nodes[master_name].address }}"
          python: "{{ survey.virtualenv.path }}/bin/python"
          secret: "{{ (spark_secret.stdout | from_json).secret }}"
          check: "{{ ansible_check_mode }}"
      register: spark_configured
      changed_when: spark_configured.rc == 0 and (spark_configured.stdout | from_json).changed
      check_mode: false
      no_log: true

    - name: Run Spark's daemons
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: spark.converge
        request:
          user: "{{ cluster.spark.user }}"
          address: "{{ cluster.nodes[inventory_hostname].address }}"
          master_address: "{{ cluster.nodes[master_name].address }}"
          check: "{{ ansible_check_mode }}"
      register: spark_started
      changed_when: spark_started.rc == 0 and (spark_started.stdout | from_json).changed
      check_mode: false

- name: Wait until Spark's workers have joined
  ansible.builtin.command:
    argv: "{{ node_python }}"
    stdin: "{{ node_program }}"
  vars:
    call: spark.await_workers
    request:
      master_address: "{{ cluster.nodes[master_name].address }}"
      addresses: "{{ cluster.spark.awaited | map('extract', cluster.nodes, 'address') | list }}"
  register: spark_joined
  changed_when: spark_joined.rc == 0 and (spark_joined.stdout | from_json).changed
  check_mode: false
  delegate_to: "{{ master_name }}"
  run_once: true
  when: cluster.spark.awaited | length > 0 and not ansible_check_mode
