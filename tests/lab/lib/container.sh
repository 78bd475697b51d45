# shellcheck shell=bash
# Containers: systemd-nspawn boots the root, so systemd, logind and apt are real, at native speed.

container_start() { spawn "host$1" unshare --net --mount "$SELF" _ container_power_on "$1"; }

# Logins are refused until /run/nologin goes, which is after sshd starts.
container_ready() {
    local pid
    pid=$(live_pid "init$1") &&
        [[ -s /proc/$pid/root/run/sshd.pid || -L /proc/$pid/root/run/systemd/units/invocation:ssh.service ]] &&
        [[ $( (enter "$1" systemctl is-system-running --wait) 2>/dev/null) =~ ^(running|degraded)$ ]]
}

container_on() { enter "$@"; }

has_unified_cgroups() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Each systemd needs a cgroup of its own, in every hierarchy that it manages.
join_new_cgroups() {
    local hierarchy group uuid hierarchies=(/sys/fs/cgroup/systemd /sys/fs/cgroup/unified)
    read -r uuid </proc/sys/kernel/random/uuid
    if has_unified_cgroups; then hierarchies=(/sys/fs/cgroup); fi
    for hierarchy in "${hierarchies[@]}"; do
        [[ -e $hierarchy/cgroup.procs ]] || continue
        group=$hierarchy/distgl-lab-$uuid
        mkdir "$group"
        echo "$group" >>"$LAB/cgroups"
        echo $$ >"$group/cgroup.procs"
    done
}

remove_cgroups() {
    [[ -f $LAB/cgroups ]] || return 0
    local group tries pids
    while read -r group; do
        for ((tries = 0; tries < 100; tries++)); do
            [[ -d $group ]] || break
            mapfile -t pids < <(find "$group" -name cgroup.procs -exec grep -hvx 0 {} +)
            kill -KILL "${pids[@]}" 2>/dev/null || true
            find "$group" -depth -type d -delete 2>/dev/null || sleep 0.1
        done
    done <"$LAB/cgroups"
}

container_power_on() {
    local bind code init binds=()
    plug_in "$1"
    mount_disk "$1"
    mount -t tmpfs tmpfs /run # nspawn keeps its state there, under the host's name
    if [[ $SHARE ]]; then binds+=("--bind=$LAB/share:$SHARE"); fi
    for bind in "${BINDS[@]}"; do binds+=("--bind-ro=$bind"); done
    export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=0 SYSTEMD_NSPAWN_TMPFS_TMP=0
    if has_unified_cgroups; then SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1; fi
    while :; do
        join_new_cgroups
        # While a shutdown waits for a unit, the status lines can fill the console and block systemd for good.
        systemd-nspawn --boot --quiet --directory "$LAB/hosts/$1/root" --machine "host$1" --register=no --keep-unit \
            --resolv-conf=off --timezone=off --link-journal=no --console=passive \
            --network-namespace-path="/proc/$$/ns/net" "${binds[@]}" systemd.show_status=no &
        until init=$(pgrep --parent $! --exact systemd) || ! kill -0 $! 2>/dev/null; do sleep 0.1; done
        record_pid "init$1" "$init"
        code=0
        wait $! || code=$?
        ((code == 133)) || exit "$code" # nspawn's code for a reboot
    done
}
