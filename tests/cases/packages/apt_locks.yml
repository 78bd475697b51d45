# runs: first
# prepare: apt-get update -qq
# probe: dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'lab-*'; apt-mark showauto 'lab-*'
- hosts: all
  become: true
  gather_facts: false
  vars:
    # Returns once the lock is taken, and keeps it for three seconds.
    hold: >-
      { python3 -c 'import fcntl, sys, time; lock = open(sys.argv[1], "w"); fcntl.lockf(lock, fcntl.LOCK_EX);
      print(flush=True); time.sleep(3)' "$LOCK" 2>/dev/null & } | head -n1
  tasks:
    - name: Hold the lock on the lists
      shell: LOCK=/var/lib/apt/lists/lock; {{ hold }}
    - name: Update
      apt: {update_cache: true}
      changed_when: false
    - name: Hold dpkg's lock
      shell: LOCK=/var/lib/dpkg/lock-frontend; {{ hold }}
    - name: Install
      apt: {name: lab-hello}
