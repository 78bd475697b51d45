# The ranks of a job connect to each other's random ports, which a firewall that distgl does not manage may stop.

- name: Check TCP between the nodes
  vars:
    ring: "{{ ([master_name] + cluster.selected) | unique | list }}"
  when: ring | length > 1 and not ansible_check_mode
  block:
    - name: Open a random port
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: tcp.listen
        request:
          name: "{{ item }}"
          address: "{{ cluster.nodes[item].address }}"
          visitors: "{{ ring | length - 1 }}"
      loop: "{{ acts_for }}"
      delegate_to: "{{ item }}"
      register: listening
      changed_when: listening.rc == 0 and (listening.stdout | from_json).changed

    - name: Note the open ports
      ansible.builtin.set_fact:
        open_doors: >-
          {{ cluster.selected | map('extract', hostvars, ['listening', 'results']) | flatten
             | map(attribute='stdout') | map('from_json') | map(attribute='door') | list }}
      run_once: true

    - name: Connect to the other nodes' ports
      ansible.builtin.command:
        argv: "{{ node_python }}"
        stdin: "{{ node_program }}"
      vars:
        call: tcp.reach
        request:
          name: "{{ item }}"
          doors: "{{ open_doors }}"
      loop: "{{ acts_for }}"
      delegate_to: "{{ item }}"
      register: reached
      changed_when: reached.rc == 0 and (reached.stdout | from_json).changed
