- hosts: all
  become: true
  gather_facts: false
  tasks:
    - find: "{{ {'paths': '/srv/t'} | combine(item.0) }}"
      register: found
      failed_when: found.files | map(attribute='path') | map('basename') | sort != item.1
      loop:
        - [{ patterns: "*.conf,*.log" }, [a.conf]]
        - [{ recurse: true, hidden: true, contains: 'port \d', excludes: "a*" }, [.hidden.conf, c.conf]]
        - [{ recurse: true, depth: 2, use_regex: true, patterns: '.*\.(log|conf)' }, [a.conf, big.log]]
        - [{ recurse: true, size: 2k, age: 1w }, [big.log]]
        - [{ recurse: true, file_type: directory }, [deep, sub]]
        - [{ file_type: any, mode: "0600" }, [a.conf]]
        - [{ paths: /srv/missing }, []]
    - slurp: { src: /srv/t/link }
      register: slurped
    - fetch: "{{ item }}"
      register: fetched
      loop:
        - { src: /srv/t/a.conf, dest: fetched }
        - { src: /srv/t/link, dest: flat/, flat: true }
        - { src: /srv/t/missing, dest: fetched, fail_on_missing: false }
    - tempfile: { state: directory, path: /srv/t, suffix: .d }
      register: temporary
    - file: { path: "{{ temporary.path }}", state: absent }
      when: temporary is not skipped
    - assert:
        that:
          - found.results[0].matched == 1 and found.results[0].examined == 4 and found.results[0].files[0].size == 8
          - slurped.content == 'cG9ydCAyMgo=' and slurped.source == '/srv/t/link'
          - fetched.results[0].dest == playbook_dir ~ '/fetched/host1/srv/t/a.conf'
          - fetched.results[0].checksum == slurped.content | b64decode | hash('sha1')
          - temporary.path is match('/srv/t/ansible\..*\.d$') and temporary.mode == '0700'
      when: not ansible_check_mode
