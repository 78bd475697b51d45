# runs: first
# prepare: mkdir -p /etc/modprobe.d; cd /etc/modprobe.d; printf '# blacklist one\n  blacklist   two  \nblacklist three # why\noptions a b\nblacklist two\nblacklist four' >own.conf; cp own.conf same.conf
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Add
      community.general.kernel_blacklist: {name: "{{ item }}"}
      loop: [nouveau, nouveau, snd-pcsp, snd_pcsp]
      register: result
    - assert: {that: "result.results[0].name == 'nouveau' and result.results[0].state == 'present'"}
    - assert: {that: "result.results[0].filename == '/etc/modprobe.d/blacklist-ansible.conf'"}
    - name: Foresee
      kernel_blacklist: {name: other}
      check_mode: true
    - name: Is there already
      kernel_blacklist: {name: two, blacklist_file: /etc/modprobe.d/same.conf}
    - name: Add among other lines
      kernel_blacklist: {name: "{{ item }}", blacklist_file: /etc/modprobe.d/own.conf}
      loop: [one, two, three, four]
    - name: Remove
      kernel_blacklist: {name: two, blacklist_file: /etc/modprobe.d/own.conf, state: absent}
      loop: [first, again]
    - name: Remove from no file
      kernel_blacklist: {name: two, blacklist_file: /etc/modprobe.d/new.conf, state: absent}
    - name: No such folder
      kernel_blacklist: {name: two, blacklist_file: /etc/nowhere/new.conf}
      ignore_errors: true
