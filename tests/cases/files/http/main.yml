# prepare: mkdir /srv/t && echo old | tee /srv/t/newer /srv/t/forced /srv/t/summed >/srv/t/kept && touch -d tomorrow /srv/t/newer
- hosts: all
  become: true
  gather_facts: false
  vars:
    site: http://10.77.0.254/files
  tasks:
    - get_url: "{{ {'url': site ~ '/hello.txt'} | combine(item) }}"
      register: got
      loop:
        - { dest: /srv/t/plain, owner: ubuntu, mode: "0600" }
        - { dest: /srv/t }
        - { dest: /srv/t/newer }
        - { dest: /srv/t/forced, force: true }
        - { dest: /srv/t/summed, checksum: "sha256:{{ site }}/SUMS" }
        - { dest: /srv/t/local, url: "file:///srv/t/kept" }
    - name: Refuse
      get_url: "{{ item }}"
      register: refused
      ignore_errors: true
      loop:
        - { url: "{{ site }}/missing", dest: /srv/t/x }
        - { url: "{{ site }}/hello.txt", dest: /srv/t/kept, checksum: "md5:00000000000000000000000000000000" }
    - uri: "{{ item }}"
      register: asked
      ignore_errors: true
      loop:
        - { url: "{{ site }}/data.json" }
        - { url: "{{ site }}/folder", return_content: true }
        - { url: "{{ site }}/folder", follow_redirects: none, status_code: [301] }
        - { url: "{{ site }}/missing" }
        - { url: "http://10.77.0.254:9/" }
        - { url: "{{ site }}/hello.txt", dest: /srv/t/saved, creates: /srv/t/saved, mode: "0640" }
    - assert:
        that:
          - got.results[1].dest == '/srv/t/hello.txt' and got.results[1].status_code == 200 and got.results[1].size == 6
          - got.results[2].status_code == 304 and refused.results[0].status_code == 404
          - asked.results[0].json.answer == 42 and asked.results[0].content_type == 'application/json'
          - asked.results[1].redirected and asked.results[1].content | trim == 'index'
          - asked.results[2].location is search('folder/$')
          - asked.results[3].msg is match('Status code was 404 and not \[200\]') and asked.results[4].status == -1
      when: not ansible_check_mode
