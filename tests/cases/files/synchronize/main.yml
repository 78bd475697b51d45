# prepare: apt-get update && apt-get install -y --no-install-recommends rsync && mkdir -p /srv/t/mirror /srv/out && echo x | tee /srv/t/mirror/extra >/srv/out/result
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - ansible.posix.synchronize:
        src: tree/
        dest: /srv/t/mirror
        delete: true
        owner: false
        group: false
        rsync_opts: [--exclude=*.tmp]
      register: pushed
    - ansible.posix.synchronize: { mode: pull, src: /srv/out, dest: "{{ playbook_dir }}/pulled" }
    - ansible.posix.synchronize: { src: /srv/out/, dest: /srv/t/within }
      delegate_to: "{{ inventory_hostname }}"
    - assert:
        that: pushed.rc == 0 and (pushed is not changed or '<f+++++++++ top' in pushed.stdout_lines)
