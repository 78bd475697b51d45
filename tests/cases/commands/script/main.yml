- hosts: all
  become: true
  gather_facts: false
  tasks:
    - script: greet.sh "a b" chdir=/srv/t creates=/srv/t/greeted
      environment: { WORD: hello }
    - script: { cmd: greet.sh c 4, chdir: /srv/t/other, executable: /bin/bash }
      register: scripted
      ignore_errors: true
    - raw: echo "$(id -un)" | tee /srv/t/raw; exit 5
      register: bare
      ignore_errors: true
    - community.general.make: { chdir: /srv/t, target: built, params: { WORD: made }, jobs: 2 }
      register: made
    - community.general.make: { chdir: /srv/t, targets: [broken] }
      ignore_errors: true
    - assert:
        that:
          - scripted.rc == 4 and scripted.stdout_lines == [' c in /srv/t/other']
          - bare.rc == 5 and bare.stdout_lines == ['root']
          - made.command is search('make -j 2 built WORD=made$')
      when: not ansible_check_mode
