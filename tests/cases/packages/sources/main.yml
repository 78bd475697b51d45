# runs: first
# probe: apt-key adv --list-keys --with-colons 2>/dev/null | grep -c E79F873D6289D288
# ignore: /root/.gnupg* /root/.gnupg/* /etc/apt/trusted.gpg~
# prepare: apt-get update -qq && apt-get install -y --no-install-recommends gnupg python3-debian
# prepare: echo '# deb [trusted=yes] http://10.77.0.254/apt ./ # why' >/etc/apt/sources.list.d/off.list && sed -i /apt.\\./d /etc/apt/sources.list
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee a source
      apt_repository: {repo: "deb [trusted=yes] http://10.77.0.254/apt-extra ./"}
      check_mode: true
    - name: Add a source
      apt_repository: {repo: "deb [trusted=yes]   http://10.77.0.254/apt-extra ./"}
      register: result
    - assert:
        that:
          - result.sources_added == ['/etc/apt/sources.list.d/10_77_0_254_apt_extra.list']
    - name: Again
      apt_repository: {repo: "deb [trusted=yes] http://10.77.0.254/apt-extra ./"}
    - name: Its packages are known
      apt: {name: lab-extra}
    - name: Enable a source
      apt_repository: {repo: "deb [trusted=yes] http://10.77.0.254/apt ./", update_cache: false}
    - name: A source that does not work is taken back
      apt_repository: {repo: "deb http://10.77.0.254/nothing ./", update_cache_retries: 1}
      ignore_errors: true
    - name: Into a named file
      apt_repository: {repo: "deb-src http://10.77.0.254/a b c", filename: named, mode: "0640", update_cache: false}
    - name: Remove a source
      apt_repository: {repo: "deb [trusted=yes] http://10.77.0.254/apt-extra ./", state: absent, update_cache: false}
    - name: Not a source
      apt_repository: {repo: nonsense}
      ignore_errors: true
    - name: Add a key
      apt_key: {url: "http://10.77.0.254/files/key.asc"}
      register: result
    - assert:
        that:
          - result.fp == 'E79F873D6289D288' and result.fp in result.after and result.fp not in result.before
    - name: By its fingerprint
      apt_key: {id: BBB773141EC5C326847AD907E79F873D6289D288, url: "http://10.77.0.254/files/missing"}
    - name: Remove it
      apt_key: {id: "0x6289D288", state: absent}
    - name: Into a keyring of its own
      apt_key: {data: "{{ lookup('file', 'www/key.asc') }}", keyring: /etc/apt/trusted.gpg.d/lab.gpg}
    - name: A stanza with a downloaded key
      deb822_repository:
        name: Lab one
        uris: "http://10.77.0.254/a"
        suites: s
        components: [m, n]
        signed_by: "http://10.77.0.254/files/key.asc"
        enabled: false
      register: result
    - assert:
        that:
          - result.key_filename == '/etc/apt/keyrings/Lab-one.asc'
    - name: A stanza with its key inside
      deb822_repository:
        name: two
        types: [deb, deb-src]
        uris: "http://10.77.0.254/b"
        suites: ./
        signed_by: "{{ lookup('file', 'www/key.asc') }}"
        by_hash: true
        architectures: amd64
      loop: [first, again]
    - name: Remove a stanza that is not there
      deb822_repository: {name: three, state: absent}
