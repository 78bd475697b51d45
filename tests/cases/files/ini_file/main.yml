- hosts: all
  become: true
  gather_facts: false
  tasks:
    - community.general.ini_file: "{{ {'path': '/srv/t/ini'} | combine(item) }}"
      register: edits
      loop:
        - { section: a, option: x, value: new }
        - { section: a, option: y, values: ["2", "3", "4"] }
        - { section: a, option: z, value: "1", ignore_spaces: true }
        - { section: a, option: k, value: "1", state: absent, exclusive: false }
        - { section: a, option: flag, allow_no_value: true }
        - { option: second, value: "2", no_extra_spaces: true }
        - { section: b, state: absent }
        - { section: peer, section_has_values: [{ option: id, value: "2" }], option: port, value: "1" }
        - { section: peer, section_has_values: [{ option: id, value: "3" }], option: port, value: "2" }
        - { path: /srv/t/new/ini, section: s, option: o, value: v, mode: "0600" }
    - assert:
        that:
          - edits.results[0].msg == 'option changed' and edits.results[2].msg == 'OK'
          - edits.results[6].msg == 'section removed' and edits.results[9].msg == 'section and option added'
      when: edits.results[0] is changed
