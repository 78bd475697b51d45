# lab: light 1 --wheels tools
# runs: first
# prepare: apt-get update -qq && apt-get install -y --no-install-recommends python3-venv python3-packaging
# prepare: printf '[global]\nindex-url=http://10.77.0.254/simple/\ntrusted-host=10.77.0.254\ncompile=no\n' >/etc/pip.conf; echo packaging >/srv/requirements.txt
# ignore: /srv/venv/lib/* /root/.cache*
# ignore-content: /srv/venv/bin/* *.whl
# probe: ls -ld /srv/venv/lib/*/site-packages/packaging | cut -c1-10; ls /srv/venv/lib/*/site-packages
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee a new environment
      pip: {name: packaging, virtualenv: /srv/venv, virtualenv_command: python3 -m venv}
      check_mode: true
    - name: Make it and install
      pip: {name: "packaging>1,<999", virtualenv: /srv/venv, virtualenv_command: python3 -m venv}
      register: result
    - assert:
        that:
          - result.virtualenv == '/srv/venv' and 'Successfully installed packaging' in result.stdout
    - name: Foresee nothing
      pip: {name: "Packaging>=2", virtualenv: /srv/venv}
      check_mode: true
    - name: Again
      pip: {name: packaging, virtualenv: /srv/venv}
    - name: Remove
      pip: {name: packaging, virtualenv: /srv/venv, state: absent}
    - name: From a requirements file
      pip: {requirements: requirements.txt, chdir: /srv, executable: /srv/venv/bin/pip, umask: "0027"}
    - name: A version that the index lacks
      pip: {name: packaging, version: "0.0.1", virtualenv: /srv/venv}
      ignore_errors: true
