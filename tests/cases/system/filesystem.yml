# The devices are image files.
# runs: first
# prepare: apt-get update -qq && apt-get install -y --no-install-recommends btrfs-progs dosfstools xfsprogs
# prepare: mkdir /run/disks && cd /run/disks && truncate -s 20M ext2 ext3 ext4 vfat swap other empty && truncate -s 320M xfs btrfs
# probe: cd /run/disks; for disk in *; do echo $disk $(blkid -p -o value -s TYPE -s LABEL $disk); done
# probe: cd /run/disks; blkid -p -o value -s UUID ext3 xfs other; tune2fs -l ext4 | grep 'Block count'
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      community.general.filesystem: {dev: /run/disks/empty, fstype: ext4}
      check_mode: true
    - name: Make
      community.general.filesystem: {dev: "/run/disks/{{ item }}", fstype: "{{ item }}"}
      loop: "{{ [ 'ext2', 'ext3', 'ext4', 'xfs', 'btrfs', 'vfat', 'swap'] * 2 }}"
    - name: Another kind is there
      filesystem: {device: /run/disks/ext2, type: ext4}
      ignore_errors: true
    - name: Over another kind
      filesystem: {dev: /run/disks/ext2, fstype: ext4, force: true, opts: -L data -m 0}
    - name: Over the same kind
      filesystem: {dev: /run/disks/swap, fstype: swap, force: true, opts: -L anew}
    - name: Nothing to grow
      filesystem: {dev: /run/disks/ext4, fstype: ext4, resizefs: true}
    - command: truncate -s 40M /run/disks/ext4
    - name: Foresee growing
      filesystem: {dev: /run/disks/ext4, fstype: ext4, resizefs: true}
      check_mode: true
    - name: Grow
      filesystem: {dev: /run/disks/ext4, fstype: ext4, resizefs: true}
      loop: [first, again]
    - name: Nothing to grow in others
      filesystem: {dev: "/run/disks/{{ item }}", fstype: "{{ item }}", resizefs: true}
      loop: [xfs, swap]
      ignore_errors: true
    - name: Set the UUID
      filesystem: {dev: "/run/disks/{{ item }}", fstype: "{{ item }}", uuid: 6c5a8f0e-0000-4000-8000-000000000001}
      loop: [ext3, ext3, xfs, xfs, vfat]
      ignore_errors: true
    - name: Make with a UUID
      filesystem: {dev: /run/disks/other, fstype: ext4, uuid: 6c5a8f0e-0000-4000-8000-000000000002}
    - name: Wipe
      filesystem: {dev: "/run/disks/{{ item }}", state: absent}
      loop: [btrfs, btrfs, missing]
    - name: Refused
      filesystem: "{{ item }}"
      loop_control: {label: arguments}
      loop:
        - {dev: /run/disks/missing, fstype: ext4}
        - {dev: /run/disks/empty}
        - {dev: /run/disks/empty, fstype: f2fs}
        - {dev: /run/disks/empty, fstype: ext4, opts: --nonsense}
        - {dev: /run/disks/ext4, fstype: ext4, resizefs: true, uuid: random}
      ignore_errors: true
