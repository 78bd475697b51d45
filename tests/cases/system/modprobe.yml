# Hosts share this machine's kernel, so nothing is loaded: the modules count as built in.
# Ansible insists on /proc/modules, which a kernel without modules lacks, so the host gets an empty one.
# runs: first
# prepare: mkdir /run/proc && mount --bind /proc /run/proc && mount -t tmpfs -o mode=755 proc /proc && ln -s /run/proc/* /proc && rm -f /proc/modules && touch /proc/modules
# prepare: mkdir -p /lib/modules/$(uname -r) /etc/modprobe.d /etc/modules-load.d; echo lab_old >/etc/modules-load.d/old.conf
# prepare: printf 'kernel/lab_x.ko\nkernel/lab_y.ko\n' >/lib/modules/$(uname -r)/modules.builtin
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      community.general.modprobe: {name: lab_y, persistent: present}
      check_mode: true
    - name: Built in
      community.general.modprobe: {name: lab_y, persistent: disabled}
    - name: At every boot
      community.general.modprobe: {name: lab_x, params: a=1 b=2, persistent: present}
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results[1].name == 'lab_x' and result.results[1].params == 'a=1 b=2'
    - name: No longer at boot
      community.general.modprobe: {name: lab_old, state: absent, persistent: absent}
      loop: [first, again]
    - name: An unknown module
      community.general.modprobe: {name: lab_unknown}
      ignore_errors: true
