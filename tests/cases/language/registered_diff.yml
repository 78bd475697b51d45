# runs: first
# ignore-content: /srv/diffs /var/spool/cron/crontabs/root
# probe: cat /srv/diffs
# prepare: apt-get update -qq
# prepare: mkdir /d; cd /d; for name in a b c e f g; do printf 'one\ntwo\n' >$name; done; mkdir -p tree/sub; touch tree/sub/x
- hosts: all
  become: true
  gather_facts: false
  diff: true
  tasks:
    - {file: {path: /d/made, state: directory}, register: r_mkdir}
    - {file: {path: /d/made, state: directory}, register: r_mkdir_again}
    - {file: {path: /d/made2, state: directory, mode: "0700", owner: ubuntu}, register: r_mkdir_mode}
    - {file: {path: /d/a, mode: "0600", owner: ubuntu, group: ubuntu}, register: r_chmod}
    - {file: {path: /d/a, mode: "0640"}, register: r_chmod_no_diff, diff: false}
    - {file: {path: /d/a, mode: "0644"}, register: r_chmod_check, check_mode: true}
    - {file: {path: /d/link, src: /d/a, state: link}, register: r_link}
    - {file: {path: /d/link, src: /d/b, state: link}, register: r_relink}
    - {file: {path: /d/hard, src: /d/g, state: hard}, register: r_hard}
    - {file: {path: /d/touched, state: touch, access_time: preserve, modification_time: preserve}, register: r_touch}
    - {file: {path: /d/touched, state: absent}, register: r_remove}
    - {file: {path: /d/touched, state: absent}, register: r_remove_again}
    - {file: {path: /d/tree, state: absent}, register: r_remove_tree}
    - {copy: {dest: /d/new, content: "x\n"}, register: r_copy_new}
    - {copy: {dest: /d/new, content: "y\n"}, register: r_copy}
    - {copy: {dest: /d/new, content: "y\n"}, register: r_copy_again}
    - {copy: {dest: /d/new, content: "y\n", mode: "0600"}, register: r_copy_mode}
    - {copy: {dest: /d/new, content: "z\n"}, register: r_copy_no_diff, diff: false}
    - {copy: {dest: /d/new, content: "z\n"}, register: r_copy_again_no_diff, diff: false}
    - {copy: {dest: /d/new, src: /d/a, remote_src: true}, register: r_copy_remote}
    - {file: {path: /d/c.old, state: touch, owner: ubuntu, group: ubuntu, mode: "0600"}}
    - {copy: {dest: /d/c.old, src: /d/c, remote_src: true}}
    - {copy: {dest: /d/inventory, src: inventory.ini}, register: r_copy_src}
    - {template: {dest: /d/new, src: inventory.ini}, register: template}
    - {assert: {that: ["template.diff[0].before == 'one\\ntwo\\n'", "'host1' in template.diff[0].after"]}}
    - {template: {dest: /d/new, src: inventory.ini}, register: r_template_again}
    - {lineinfile: {path: /d/b, line: three, mode: "0600"}, register: r_line}
    - {lineinfile: {path: /d/b, line: three}, register: r_line_again}
    - {lineinfile: {path: /d/b, line: four}, register: r_line_no_diff, diff: false}
    - {lineinfile: {path: /d/b, line: four, state: absent}, register: r_line_absent}
    - {blockinfile: {path: /d/c, block: three, mode: "0600"}, register: r_block}
    - {blockinfile: {path: /d/c, block: three}, register: r_block_again}
    - {blockinfile: {path: /d/c, block: four}, register: r_block_no_diff, diff: false}
    - {replace: {path: /d/e, regexp: one, replace: three, mode: "0600"}, register: r_replace}
    - {replace: {path: /d/e, regexp: one, replace: three}, register: r_replace_again}
    - {replace: {path: /d/e, regexp: two, replace: three}, register: r_replace_no_diff, diff: false}
    - {ini_file: {path: /d/ini, section: s, option: a, value: 1}, register: r_ini}
    - {ini_file: {path: /d/ini, section: s, option: a, value: 1}, register: r_ini_again}
    - {ini_file: {path: /d/ini, section: s, option: a, value: 2}, register: r_ini_no_diff, diff: false}
    - {cron: {name: a, job: b}, register: r_cron}
    - {cron: {name: a, job: b}, register: r_cron_again}
    - {cron: {name: a, job: b, cron_file: own, user: root}, register: r_cron_file}
    - {authorized_key: {user: root, path: /d/keys, manage_dir: false, key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a}, register: r_key}
    - {known_hosts: {name: a, path: /d/known, key: a ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}, register: r_known}
    - {pam_limits: {dest: /d/limits, domain: a, limit_type: soft, limit_item: nofile, value: 1}, register: r_limits}
    - {sysctl: {name: vm.swappiness, value: 1, sysctl_file: /d/sysctl, reload: false}, register: r_sysctl}
    - {mount: {path: /d/made, src: tmpfs, fstype: tmpfs, state: present, fstab: /d/fstab}, register: r_mount}
    - {apt_repository: {repo: "deb http://10.77.0.254/apt-extra ./", filename: own, update_cache: false}, register: r_repository}
    - {apt: {name: lab-hello}, register: apt, check_mode: true}
    - {assert: {that: "'lab-hello' in apt.diff.prepared"}}
    - {group: {name: own}, register: r_group, check_mode: true}
    - {user: {name: own}, register: r_user, check_mode: true}
    - {dpkg_selections: {name: cron, selection: hold}, register: r_selections, check_mode: true}
    - {kernel_blacklist: {name: a, blacklist_file: /d/f}, register: r_blacklist}
    - copy:
        dest: /srv/diffs
        content: |
          {% for name in q('varnames', '^r_') | sort %}
          {{ name }} {{ lookup('vars', name).diff | default('none') | to_json(sort_keys=true) }}
          {% endfor %}
      diff: false
