# shellcheck shell=bash
# What the kinds of host have in common. Each kind adds KIND_start, KIND_ready and KIND_on.

CLEAN_ENV=(/usr/bin/env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8)
# The kernel's modules and clock belong to the real machine.
NO_HARDWARE=(setpriv --bounding-set "-sys_module,-sys_rawio,-sys_time")

# Writes the files that tell host I from the others, as a layer over the common root.
write_identity() {
    local layer=$LAB/hosts/$1/identity uuid
    mkdir -p "$layer"/{etc/ssh,home/ubuntu/.ssh,root/.ssh} "$LAB/hosts/$1/upper"
    ssh-keygen -q -t ed25519 -N '' -C '' -f "$layer/etc/ssh/ssh_host_ed25519_key"
    echo "host$1,$NET.$1 $(<"$layer/etc/ssh/ssh_host_ed25519_key.pub")" >>"$LAB/known_hosts"
    echo "host$1" >"$layer/etc/hostname"
    printf '127.0.0.1 localhost\n127.0.1.1 host%s\n' "$1" >"$layer/etc/hosts"
    read -r uuid </proc/sys/kernel/random/uuid
    echo "${uuid//-/}" >"$layer/etc/machine-id"
    tee "$layer"/{home/ubuntu,root}/.ssh/authorized_keys <"$LAB/id_ed25519.pub" >/dev/null
    chmod 600 "$layer"/{home/ubuntu,root}/.ssh/authorized_keys
    chmod 700 "$layer"/{home/ubuntu/.ssh,root/.ssh,root}
    local bind
    for bind in "${BINDS[@]}" ${SHARE:+":$SHARE"}; do mkdir -p "$layer${bind#*:}"; done
    chown -R 1000:1000 "$layer/home/ubuntu"
}

start_host() { "${KIND}_start" "$1"; }

kill_host() {
    # Unplugged first, so that peers see silence, as after a power cut, and no closing connections.
    in_hub ip link delete "v$1"
    stop "init$1" "host$1"
}

# In a host's new network namespace: plugs it into the bridge as port vI.
plug_in() {
    local mac
    printf -v mac '02:00:00:00:00:%02x' "$1"
    ip link add eth0 address "$mac" type veth peer name "v$1" netns "$(live_pid hub)"
    in_hub ip link set "v$1" master br0 up
    ip -batch - <<<"link set lo up
addr add $NET.$1/24 dev eth0
link set eth0 up"
}

# In a host's new mount namespace: mounts its disk. What the host changes lands in hosts/I/upper.
mount_disk() {
    local host=$LAB/hosts/$1
    rm -rf "$host/work"
    mkdir "$host/work"
    # "volatile" skips fsync: the disks are thrown away, and a shared disk adds noise.
    mount -t overlay overlay \
        -o "volatile,lowerdir=$host/identity:$ROOT,upperdir=$host/upper,workdir=$host/work" "$host/root"
}

# enter I CMD...: runs CMD in the namespaces of host I's first process.
enter() {
    local pid
    (($# >= 2)) || die "on needs a host number and a command"
    pid=$(live_pid "init$1") || die "host$1 is not up"
    exec nsenter --target "$pid" --net --mount --pid --uts --ipc --root --wd \
        "${CLEAN_ENV[@]}" "${NO_HARDWARE[@]}" "${@:2}"
}
