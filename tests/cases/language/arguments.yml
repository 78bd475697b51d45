# The spellings of a task and its arguments.
# runs: first
- hosts: all
  gather_facts: false
  vars:
    text: two words
    whole: { path: /tmp/whole, state: directory }
  tasks:
    - copy: dest=/tmp/pairs content="{{ text }} = \"quoted\"\n" mode=0640
    - ansible.legacy.file: path=/tmp/{{ text | replace(' ', '_') }} state=directory
    - ansible.builtin.command: touch made chdir=/tmp creates=/tmp/made
    - command: touch by-args
      args: { chdir: /tmp }
    - file: path=/tmp/both
      args: { state: directory, path: /tmp/loses }
    - action: file path=/tmp/action state=directory
    - action: { module: file, path: /tmp/module, state: directory }
    - file: "{{ whole }}"
    - name: Omit an argument, in a task named with {{ text }}
      file: { path: /tmp/omitted, state: directory, mode: "{{ nothing | default(omit) }}" }
    - name: An octal number
      file: { path: /tmp/octal, state: directory, mode: 0750 }
    - shell: |
        echo a=b > /tmp/script
        echo '{{ text }}' >> /tmp/script
    - name: A bad argument fails at run time when errors are ignored
      file: { path: /tmp/bad, colour: red }
      ignore_errors: true
