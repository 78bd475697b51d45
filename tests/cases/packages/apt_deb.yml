# runs: first
# probe: dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'lab-*'; apt-mark showauto 'lab-*'
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Update
      apt: {update_cache: true}
      register: result
      changed_when: false
    - assert:
        that:
          - result.cache_update_time > 0
    - name: Foresee
      apt: {deb: "http://10.77.0.254/apt-extra/lab-hello_3.0_all.deb"}
      check_mode: true
    - name: From a URL
      apt: {deb: "http://10.77.0.254/apt-extra/lab-hello_3.0_all.deb"}
    - name: Again
      apt: {deb: "http://10.77.0.254/apt-extra/lab-hello_3.0_all.deb"}
    - name: An older one
      apt: {deb: "http://10.77.0.254/apt-lab/lab-hello_1.0_all.deb"}
      ignore_errors: true
    - name: Download
      command: /usr/lib/apt/apt-helper download-file http://10.77.0.254/apt-lab/lab-app_1.0_all.deb /run/app.deb
    - name: From a file, with its dependency
      apt: {deb: /run/app.deb}
    - name: A missing file
      apt: {deb: /run/missing.deb}
      ignore_errors: true
