# include_vars from a file or a folder.
# runs: first
- hosts: all
  gather_facts: false
  vars: { late: first }
  tasks:
    - { name: A file, include_vars: one.yml, register: loaded }
    - { name: Under a name, include_vars: { file: one.yml, name: box } }
    - { name: A folder in order, include_vars: { dir: vars/many, name: all_files } }
    - { name: One level, include_vars: { dir: vars/many, depth: 1, name: shallow } }
    - { name: Some files, include_vars: { dir: vars/many, files_matching: "^a", name: some } }
    - { name: First found, include_vars: "{{ item }}", with_first_found: [none.yml, vars/many/a.yml] }
    - { name: Missing, include_vars: none.yml, ignore_errors: true, register: missing }
    - { name: Change what it refers to, set_fact: { late: second } }
    - name: Results
      assert:
        that:
          - one == 1 and box.one == 1 and lazy == 'second'
          - loaded.ansible_included_var_files == [playbook_dir ~ '/vars/one.yml']
          - all_files.last == 'c' and shallow.last == 'b' and some.last == 'a' and last == 'a'
          - missing is failed
