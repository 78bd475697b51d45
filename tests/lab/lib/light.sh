# shellcheck shell=bash
# Light hosts: namespaces, an overlay root and a real sshd, with no systemd. 16 start in seconds.

light_start() { spawn "host$1" unshare --net --mount "$SELF" _ light_power_on "$1"; }

light_ready() {
    local pid
    pid=$(live_pid "init$1") && [[ -s /proc/$pid/root/run/sshd.pid && ! /proc/$pid/root -ef / ]]
}

light_on() { enter "$@"; }

light_power_on() {
    plug_in "$1"
    mount_disk "$1"
    exec unshare --mount --pid --uts --ipc --fork "$SELF" _ light_boot "$1"
}

# Runs as PID 1 of host I.
light_boot() {
    local outer_pid bind
    # /proc is still the outer one, so this is the pid as seen from outside.
    read -r outer_pid _ </proc/self/stat
    record_pid "init$1" "$outer_pid"
    hostname "host$1"
    cd "$LAB/hosts/$1/root" || exit
    mount -t proc proc proc
    mount --bind -o ro proc/sys proc/sys # most sysctls belong to the real machine
    mount --bind -o ro proc/sysrq-trigger proc/sysrq-trigger 2>/dev/null || true
    mount -t sysfs -o ro sysfs sys
    mount -t tmpfs -o mode=755 tmpfs run
    mount -t tmpfs -o mode=755 tmpfs dev
    cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} dev/
    mkdir -p dev/pts dev/shm run/sshd run/old
    mkdir -m 1777 run/lock
    mount -t tmpfs tmpfs dev/shm
    mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    cat /proc/sys/kernel/random/uuid >run/boot_id
    mount --bind -o ro run/boot_id proc/sys/kernel/random/boot_id
    if [[ $SHARE ]]; then mount --bind "$LAB/share" ".$SHARE"; fi
    for bind in "${BINDS[@]}"; do mount --bind -o ro "${bind%%:*}" ".${bind#*:}"; done
    pivot_root . run/old
    # sshd listens before it detaches. This shell stays as init and reaps orphans.
    # shellcheck disable=SC2016 # expanded by the inner shell
    exec "${CLEAN_ENV[@]}" "${NO_HARDWARE[@]}" bash -c 'umount -l /run/old && rmdir /run/old &&
        /usr/sbin/sshd -E /var/log/sshd.log || exit; while :; do sleep infinity & wait $!; done'
}
