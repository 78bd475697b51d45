# Static and dynamic includes of tasks and playbooks.
# lab: light 2
# runs: first
- hosts: all
  gather_facts: false
  vars: { folder: tasks }
  tasks:
    - { name: An import's condition goes to each task, import_tasks: "{{ folder }}/flip.yml", when: flipped is undefined }
    - { name: Reset, set_fact: { flipped: false } }
    - { name: An include's condition is tested once, include_tasks: tasks/flip.yml, when: not flipped }
    - { name: A skipped include needs no file, include_tasks: none.yml, when: false }
    - { name: A file for each host, include_tasks: "tasks/{{ inventory_hostname }}.yml" }
    - name: In a loop, with a loop inside
      include_tasks: { file: tasks/inner.yml }
      loop: [a, b]
      loop_control: { loop_var: outer }
    - { name: Recursion, include_tasks: tasks/count.yml }
    - name: apply reaches the included tasks
      include_tasks: { file: tasks/fails.yml, apply: { ignore_errors: true } }
    - block:
        - { name: A failure inside, include_tasks: tasks/fails.yml }
      rescue:
        - { name: Is rescued outside, debug: }
    - name: Results
      assert: { that: ["pairs == ['a1', 'a2', 'b1', 'b2']", count == 2, outer is undefined] }
      changed_when: true
      notify: [Including handler, Imported handler]
  handlers:
    - { name: Including handler, include_tasks: tasks/host2.yml }
    - import_tasks: tasks/handlers.yml
- import_playbook: plays/other.yml
  vars: { handed: down }
- import_playbook: plays/other.yml
  when: false
