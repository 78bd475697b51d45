# probe: debconf-show lab | sort
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: A boolean
      debconf: {name: lab, question: lab/on, vtype: boolean, value: true}
    - name: Several choices
      debconf: {name: lab, question: lab/many, vtype: multiselect, value: [a, b]}
    - name: Text, not yet seen
      debconf: {name: lab, question: lab/text, vtype: string, value: "a: b", unseen: true}
    - name: List
      debconf: {name: lab}
      register: result
    - assert:
        that:
          - ansible_check_mode or result.current['lab/text'].endswith('b')
