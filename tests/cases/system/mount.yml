# runs: first
# probe: grep /mnt/ /proc/mounts | cut -d' ' -f1-3; grep -o 'size=2048k' /proc/mounts
# prepare: printf '# mine\n/dev/a  /a  ext4  defaults\n/swap1 none swap sw 0 0\n' >/etc/fstab
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      ansible.posix.mount: {path: /mnt/one, src: one, fstype: tmpfs, state: mounted}
      check_mode: true
    - name: Mount
      ansible.posix.mount: {path: /mnt/one, src: one, fstype: tmpfs, state: mounted}
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results[1].name == '/mnt/one' and result.results[1].opts == 'defaults'
    - name: New options
      mount: {path: /mnt/one, src: one, fstype: tmpfs, opts: size=2m, state: mounted}
    - name: Remount
      mount: {path: /mnt/one, state: remounted}
    - name: Awkward names
      mount: {path: "/mnt/a b/c\\d", src: "x&y", fstype: tmpfs, boot: false, state: mounted}
      loop: [first, again]
    - name: A bind mount
      mount: {path: /mnt/bound, src: /mnt/one, fstype: none, opts: bind, state: "{{ item }}"}
      loop: [mounted, mounted, unmounted, unmounted, mounted, absent, absent]
    - name: A line that is there
      mount: {path: /a, src: /dev/a, fstype: ext4, state: present}
    - name: A second swap area
      mount: {path: none, src: /swap2, fstype: swap, opts: sw, state: present}
    - name: Only out of fstab
      mount: {path: /a, state: absent_from_fstab}
    - name: Not in fstab
      mount: {path: /mnt/brief, src: brief, fstype: tmpfs, state: ephemeral}
      loop: [first, again]
    - name: Another source there
      mount: {path: /mnt/brief, src: other, fstype: tmpfs, state: ephemeral}
      ignore_errors: true
    - name: A failure leaves nothing
      mount: {path: /mnt/bad, src: /dev/nothing, fstype: ext4, state: mounted}
      ignore_errors: true
