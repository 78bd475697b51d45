# Settings that a long job needs from the system.

# Otherwise logind empties the user's /dev/shm, where DGL keeps its graph, at the last logout.
- name: Keep the user's jobs and shared memory after logout
  when: survey.systemd
  become: true
  block:
    - name: Create logind's folder
      ansible.builtin.file:
        path: /var/lib/systemd/linger
        state: directory
        mode: "0755"

    - name: Let the user linger
      ansible.builtin.copy:
        dest: /var/lib/systemd/linger/{{ survey.user }}
        content: ""
        mode: "0644"
