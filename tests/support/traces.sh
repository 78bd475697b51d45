#!/usr/bin/env bash
# Prints what a teardown must leave as it was before setup. Left out are logs, caches, the records of apt and of its
# daemons, the account files, the homes of the tests' people, and what a workspace holds.
left_out=(
    /etc/{passwd,group,shadow,gshadow,subuid,subgid}{,-} /etc/.pwd.lock /etc/ld.so.cache '/etc/rc?.d/*slurm*'
    '/etc/systemd/system/*.wants/slurm*' /home/{ada,bob} /home/ubuntu/workspace '*/systemd-private-*' '/tmp/.*-unix'
    /var/lib/{apt,dpkg,munge,nfs,private,sudo} '/var/lib/systemd/[!l]*'
)
pruned=(-false)
for path in "${left_out[@]}"; do pruned+=(-o -path "$path"); done
list() { find /etc /home /opt /root /srv /tmp /usr/local /var/lib /var/spool /var/tmp \( "${pruned[@]}" \) -prune -o "$@"; }
list -printf '%p %y %m %U:%G %l\n'
list -type f -exec md5sum {} +
getfacl --absolute-names --skip-base /home/ubuntu
grep -E ' (nfs4?|cifs) |workspace autofs' /proc/mounts
cat /var/lib/nfs/etab 2>/dev/null
pgrep --list-name 'slurm|java'
true
