# Enough files in a folder for them to be written together, and one that is large enough to go unhashed.
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Make the source
      delegate_to: localhost
      become: false
      check_mode: false
      changed_when: false
      shell: |
        mkdir -p /tmp/many/one/deep /tmp/many/two && cd /tmp/many
        for n in $(seq 12); do seq $n > one/$n; seq $n > "two/with space $n"; done
        : > one/deep/empty; seq 100000 > one/5-large
    - name: Put some in their way
      changed_when: false
      shell:
        creates: /srv/kept
        cmd: |
          mkdir -p /srv/kept/two && cd /srv/kept/two
          echo old > 'with space 2'; chown ubuntu 'with space 2'; chmod 640 'with space 2'
          echo old > /srv/target; ln -s /srv/target 'with space 3'
    - copy: { src: /tmp/many/, dest: /srv/kept }
    - copy: { src: /tmp/many, dest: /srv/given, owner: ubuntu, group: adm, mode: "0440", directory_mode: "0750" }
    - shell: seq 5000000 >/srv/large creates=/srv/large
    - fetch: { src: /srv/large, dest: "{{ playbook_dir }}/fetched", flat: true }
    - copy: { src: "{{ playbook_dir }}/fetched", dest: /srv/returned }
      when: not ansible_check_mode
