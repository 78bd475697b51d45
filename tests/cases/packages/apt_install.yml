# prepare: apt-get update -qq && apt-get install -y lab-config=1.0 lab-lib=1.0 lab-service && apt-mark auto lab-lib
# probe: dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'lab-*'; apt-mark showauto 'lab-*'
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Packages that are there
      apt: {name: [sudo, cron, lab-config], cache_valid_time: 3600}
      register: result
    - assert:
        that:
          - not result.changed and not result.cache_updated and result.cache_update_time > 0
    - name: A virtual package that is provided
      apt: {name: awk}
    - name: Without what it recommends
      apt: {name: lab-app, install_recommends: false}
    - name: Naming a dependency keeps it
      apt: name=lab-lib
    - name: A version with a wildcard
      apt: {name: "lab-hello=1.*"}
    - name: A lowest version that is met
      apt: {name: "lab-hello>=0.9"}
    - name: The latest, by a wildcard
      apt: {name: "lab-conf*", state: latest}
    - name: Only an upgrade
      apt: {name: lab-rival, only_upgrade: true, state: latest}
    - name: Through package
      package: {name: lab-service, state: absent}
    - name: Removing what apt does not know
      apt: {name: no-such-package, state: absent}
    - name: Installing what apt does not know
      apt: {name: no-such-package}
      register: result
      ignore_errors: true
    - assert:
        that:
          - result is failed and 'No package matching' in result.msg
    - name: A version that apt lacks
      apt: {name: lab-hello=9}
      ignore_errors: true
