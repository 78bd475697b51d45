# With no terminal, a prompt takes its default; -e answers it.
# runs: first
# flags: -e given=outside
- hosts: all
  gather_facts: false
  vars_prompt:
    - { name: colour, prompt: Colour, default: red, private: false }
    - { name: given, prompt: Given }
  tasks:
    - assert: { that: ["colour == 'red'", "given == 'outside'"] }
