# lab: container 1
# runs: first
# prepare: apt-get update -qq && apt-get install -y lab-service
# probe: systemctl is-active lab-service cron; systemctl is-enabled lab-service cron; hostname
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      systemd: {name: lab-service, state: started, enabled: true}
      check_mode: true
    - name: Start and enable
      systemd: {name: lab-service, state: started, enabled: true, daemon_reload: true}
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results | map(attribute='status.ActiveState') | list == ['inactive', 'active']
          - result.results[1].enabled and result.results[1].state == 'started'
    - name: Each state
      service: {name: lab-service, state: "{{ item }}"}
      loop: [reloaded, restarted, stopped, stopped, reloaded]
    - name: Only a reload
      systemd_service: {daemon_reload: true}
    - name: Disable and stop
      service: {name: cron, state: stopped, enabled: false}
      loop: [first, again]
    - name: Mask
      systemd: {name: logrotate.timer, masked: "{{ item }}"}
      loop: [true, true, false]
    - name: A missing unit
      systemd: {name: nothing, state: started}
      register: result
      ignore_errors: true
    - assert:
        that:
          - "'Could not find the requested service' in result.msg"
    - name: List
      service_facts:
    - assert:
        that:
          - ansible_facts.services['lab-service.service'] == dict(name='lab-service.service', state='running', status='enabled', source='systemd')
          - ansible_facts.services['cron.service'].state == 'inactive' and ansible_facts.services.cron.source == 'sysv'
    - name: Rename the host
      hostname: {name: renamed.lab.test}
      loop: [first, again]
    - assert:
        that:
          - ansible_facts.hostname == 'renamed' and ansible_facts.nodename == 'renamed.lab.test'
    - name: Set the zone
      community.general.timezone: {name: Europe/Paris}
      loop: [first, again]
    - name: An unknown zone
      community.general.timezone: {name: Nowhere/Land}
      ignore_errors: true
