# runs: check first
- hosts: all
  gather_facts: false
  tasks:
    - wait_for_connection:
    - shell: (sleep 2; echo 'ready on 8080' >~/log) >/dev/null 2>&1 &
    - wait_for: "{{ item }}"
      register: waited
      ignore_errors: true
      loop:
        - { path: ~/log, search_regex: 'on (?P<port>\d+)$' }
        - { port: 22, search_regex: OpenSSH }
        - { port: 9, state: stopped }
        - { path: /missing, state: absent }
        - { host: 10.77.0.1, port: 22, state: drained, exclude_hosts: [10.77.0.254] }
        - { host: 10.77.0.1, port: 22, state: drained, timeout: 1 }
        - { port: 9, timeout: 1 }
    - assert:
        that:
          - waited.results[0].match_groupdict.port == '8080' and waited.results[0].match_groups == ['8080']
          - waited.results[6].msg == 'Timeout when waiting for 127.0.0.1:9' and waited.results[6].elapsed >= 1
      when: not ansible_check_mode
