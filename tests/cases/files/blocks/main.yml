- hosts: all
  become: true
  gather_facts: false
  tasks:
    - blockinfile: "{{ item }}"
      register: blocks
      loop:
        - { path: /srv/t/text, block: "a\nb" }
        - { path: /srv/t/text, block: c, marker: "; {mark}", insertafter: ^one, prepend_newline: true, append_newline: true }
        - { path: /srv/t/text, block: d, marker_begin: (, marker_end: ), insertbefore: "(?m)^two\nthree" }
        - { path: /srv/t/update, block: new }
        - { path: /srv/t/remove, state: absent }
        - { path: /srv/t/new/file, block: made, create: true, mode: "0640" }
        - { path: /srv/t/crlf-block, block: e, insertbefore: BOF }
        - { path: /srv/t/mounted, block: through a bind mount, unsafe_writes: true }
    - replace: "{{ item }}"
      register: replaced
      loop:
        - { path: /srv/t/replace, regexp: '^x=(\d)$', replace: 'y=\1', after: '\[a\]', before: '\[b\]' }
        - { path: /srv/t/replace, regexp: ^x, replace: z, before: '\[b\]' }
        - { path: /srv/t/replace, regexp: x, after: nowhere }
        - { path: /srv/t/crlf-replace, regexp: one, replace: "1" }
    - assert:
        that:
          - blocks.results[3].msg == 'Block inserted' and blocks.results[4].msg == 'Block removed'
          - blocks.results[5].msg is match('File created')
          - replaced.results[0].msg == '2 replacements made'
      when: blocks.results[0] is changed
