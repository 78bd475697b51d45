# ignore-content: /var/spool/cron/crontabs/*
# probe: crontab -l; crontab -l -u ubuntu
# prepare: printf '# mine\nOLD=1\n#Ansible: gone\n@daily ls\n#Ansible: kept\n@daily ls /\n' | crontab -; printf '#Ansible: last\n@daily root ls\n' >/etc/cron.d/old
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: A job
      cron: {name: one, job: "ls -l >/dev/null", minute: 5, hour: "*/2"}
    - name: Change a job
      cron: {name: kept, job: ls /tmp, special_time: reboot, disabled: true}
    - name: Remove a job
      cron: {name: gone, state: absent}
    - name: A variable
      cron: {name: TOP, value: a b, env: true}
    - name: A variable in a place
      cron: {name: NEXT, value: c, env: true, insertafter: OLD}
      register: result
    - assert:
        that:
          - ansible_check_mode or (result.jobs == ['kept', 'one'] and result.envs == ['TOP', 'OLD', 'NEXT'])
    - name: Another user's
      cron: {name: theirs, job: date, user: ubuntu, weekday: 0}
    - name: In a file
      cron: {name: filed, job: date, user: ubuntu, cron_file: lab}
    - name: A file's last job
      cron: {name: last, cron_file: old, state: absent}
    - name: A file needs a user
      cron: {name: filed, job: date, cron_file: lab}
      ignore_errors: true
