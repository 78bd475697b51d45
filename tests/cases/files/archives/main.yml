# ignore-content: /srv/from/app.*
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - unarchive: "{{ item }}"
      register: unpacked
      loop:
        - { src: /srv/from/app.tgz, dest: /srv/t/tar, remote_src: true, owner: ubuntu, mode: "go-rx", list_files: true }
        - { src: /srv/from/app.zip, dest: /srv/t/zip, remote_src: true, exclude: [app/link] }
        - { src: /srv/from/app.tgz, dest: /srv/t/part, remote_src: true, extra_opts: [--strip-components=1], exclude: [bin] }
        - { src: pkg.tgz, dest: /srv/t/sent, group: adm }
        - { src: "http://10.77.0.254/files/pkg.tgz", dest: /srv/t/url, remote_src: true, creates: /srv/t/url/pkg }
    - name: Refuse
      unarchive: "{{ item }}"
      ignore_errors: true
      when: not ansible_check_mode
      loop:
        - { src: pkg.tgz, dest: /srv/t/missing }
        - { src: /srv/from/app/readme, dest: /srv/t, remote_src: true }
    - assert:
        that:
          - unpacked.results[0].files | sort == ['app/', 'app/bin/', 'app/bin/run', 'app/link', 'app/readme']
          - unpacked.results[1].handler == 'ZipArchive' and unpacked.results[1].dest == '/srv/t/zip'
      when: not ansible_check_mode
