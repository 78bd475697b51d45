- hosts: all
  become: true
  gather_facts: false
  tasks:
    - copy: "{{ item }}"
      register: copied
      loop:
        - { src: hello, dest: /srv/t, owner: ubuntu, mode: "0640" }
        - { src: hello, dest: /srv/t/new/folder/, directory_mode: "0750" }
        - { src: hello, dest: /srv/t/kept, force: false, mode: "0600" }
        - { src: hello, dest: /srv/t/followed, follow: true }
        - { src: hello, dest: /srv/t/replaced }
        - { src: sealed, dest: /srv/t/opened }
        - { content: { b: [1, é], a: null }, dest: /srv/t/json }
        - { content: "", dest: /srv/t/empty }
        - { src: tree, dest: /srv/t/whole, owner: ubuntu, mode: "0600", directory_mode: "0700" }
        - { src: tree/, dest: /srv/t/inside }
        - { src: /srv/t/there/run, dest: /srv/t/run, remote_src: true, mode: preserve }
        - { src: /srv/t/there/run, dest: /srv/t/run-plain, remote_src: true }
        - { src: /srv/t/there, dest: /srv/t/again, remote_src: true, owner: ubuntu }
    - name: Refuse
      copy: "{{ item }}"
      ignore_errors: true
      loop:
        - { src: hello, dest: /srv/t/no/folder }
        - { src: missing, dest: /srv/t/x }
        - { src: hello, dest: /srv/t/kept, validate: "grep -q bye %s" }
    - template: "{{ item }}"
      register: rendered
      loop:
        - { src: list.j2, dest: /srv/t/list, mode: "u=rw,go=" }
        - { src: list.j2, dest: /srv/t/, newline_sequence: '\r\n', output_encoding: latin-1, trim_blocks: false }
        - { src: marks.j2, dest: /srv/t/marks, variable_start_string: "<<", variable_end_string: ">>" }
    - assemble: "{{ item }}"
      loop:
        - { src: /srv/t/parts, dest: /srv/t/joined, delimiter: "# next", ignore_hidden: true }
        - { src: tree, dest: /srv/t/joined-here, remote_src: false, regexp: ^t, mode: "0600" }
    - assert:
        that:
          - copied.results[0].dest == '/srv/t/hello' and copied.results[0].size == 6
          - copied.results[0].checksum == 'f572d396fae9206628714fb2ce00f72e94f2258f'
          - copied.results[0] is not changed or copied.results[0].md5sum == 'b1946ac92492d2347c6235b4d2611184'
          - copied.results[0].owner == 'ubuntu' and copied.results[0].mode == '0640'
          - rendered.results[0].mode == '0600' and rendered.results[0].state == 'file'
      when: not ansible_check_mode
