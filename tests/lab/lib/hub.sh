# shellcheck shell=bash
# The hub: a bridge with no route out, a web server, and the confined place where the controller runs.
# Its namespaces have no names: they belong to one sleeping process, so labs cannot collide.

# Inside the hub, the lab's folder is also here, whatever its real path.
LAB_IN_HUB=/run/lab

start_hub() {
    local repository packages
    repository=$(repository_image)
    packages=$(packages_image)
    mkdir -p "$LAB"/www/{files,wheels,simple} "$LAB/home/.ssh"
    ln -s "$repository" "$LAB/www/apt"
    ln -s "$packages"/* "$LAB/www/"
    ssh-keygen -q -t ed25519 -N '' -C lab -f "$LAB/id_ed25519"
    spawn hub unshare --net --mount --uts --ipc "$SELF" _ become_hub
    wait_for hub test -e "$LAB/hub-ready"
    spawn http nsenter --target "$(live_pid hub)" --net --mount \
        /usr/bin/python3 -uI "$HERE/web.py" "$HUB" "$LAB/www"
}

become_hub() {
    # A fixed address, since a bridge otherwise changes its own as ports come and go.
    ip -batch - <<<"link set lo up
link add br0 address 02:00:00:00:00:fe type bridge
addr add $HUB/24 dev br0
link set br0 up"
    hostname hub
    confine
    : >"$LAB_IN_HUB/hub-ready"
    exec sleep infinity
}

# Makes this machine read-only, so that a task that strays to the controller cannot change it.
confine() {
    local point folder
    # ssh ignores $HOME and asks the password file.
    awk -F: -v OFS=: -v home="$LAB_IN_HUB/home" '$3 == 0 {$6 = home} 1' /etc/passwd >"$LAB/passwd"
    printf '127.0.0.1 localhost\n%s hub\n' "$HUB" >"$LAB/etc-hosts"
    mount --bind "$LAB/passwd" /etc/passwd
    mount --bind "$LAB/etc-hosts" /etc/hosts
    mount --bind /proc/sys /proc/sys
    while read -r point; do
        case $point in
            /proc | /dev/pts) ;;
            *) mount -o remount,bind,ro "$(printf %b "$point")" 2>/dev/null || [[ $point != / ]] ;;
        esac
    done < <(findmnt --raw --noheadings --output TARGET)
    # A new /run hides the sockets of this machine's services.
    mount -t tmpfs -o mode=755 tmpfs /run
    mount -t tmpfs tmpfs /dev/shm
    mkdir -p /run/tmp/{upper,work} /run/writable
    chmod 1777 /run/tmp/upper
    for folder in "$LAB" "${WRITABLE[@]}"; do
        mkdir -p "/run/writable$folder"
        mount --bind "$folder" "/run/writable$folder"
        mount -o remount,bind,rw "/run/writable$folder"
    done
    # An overlay, because the project itself may be in /tmp.
    mount -t overlay overlay -o lowerdir=/tmp,upperdir=/run/tmp/upper,workdir=/run/tmp/work /tmp
    for folder in "$LAB" "${WRITABLE[@]}"; do mount --bind "/run/writable$folder" "$folder"; done
    mkdir "$LAB_IN_HUB"
    mount --bind "$LAB" "$LAB_IN_HUB"
}

in_hub() { nsenter --target "$(live_pid hub)" --net "$@"; }

hub_listens() { [[ $(in_hub ss -Hltn "sport = $1") ]]; }

# Replaces this process, so that the caller's signals and exit code are the command's own.
run_in_hub() {
    local pid
    (($#)) || die "run needs a command"
    pid=$(live_pid hub) || die "the hub is not up"
    exec nsenter --target "$pid" --net --mount --uts --ipc \
        setpriv --bounding-set -sys_admin,-sys_boot,-sys_module,-sys_rawio,-sys_time \
        env --chdir "$PWD" -u SSH_AUTH_SOCK -u XDG_RUNTIME_DIR -u TMPDIR -u http_proxy -u HTTP_PROXY \
        HOME="$LAB_IN_HUB/home" "$@"
}

# Whatever still runs in the hub, such as an SSH master that a test left.
hub_processes() {
    local hub process
    hub=$(live_pid hub) || return 0
    for process in /proc/[0-9]*; do
        if [[ $process/ns/net -ef /proc/$hub/ns/net ]]; then echo "${process#/proc/}"; fi
    done
}

write_inventory() {
    local i
    {
        printf '[master]\nhost1 ansible_host=%s.1\n\n[worker]\n' "$NET"
        for ((i = 2; i <= COUNT; i++)); do echo "host$i ansible_host=$NET.$i"; done
        printf '\n[all:vars]\nansible_user=ubuntu\nansible_python_interpreter=/usr/bin/python3\n'
    } >"$LAB/work/inventory.ini"
    {
        printf '[master]\n%s.1\n\n[worker]\n' "$NET"
        for ((i = 2; i <= COUNT; i++)); do echo "$NET.$i"; done
    } >"$LAB/work/hosts"
    {
        for ((i = 1; i <= COUNT; i++)); do printf 'Host host%d\n  HostName %s.%d\n' "$i" "$NET" "$i"; done
        printf 'Host *\n  User ubuntu\n  IdentityFile %s/id_ed25519\n  UserKnownHostsFile %s/known_hosts\n' "$LAB" "$LAB"
        # The default exchange takes seconds under emulation.
        if [[ $KIND == vm ]]; then echo '  KexAlgorithms curve25519-sha256'; fi
    } >"$LAB/ssh_config"
    ln -s "$LAB/ssh_config" "$LAB/home/.ssh/config"
    ln -s "$LAB/known_hosts" "$LAB/home/.ssh/known_hosts"
}

# The hub's address moves to a tap device whose frames reach the bridge through wirefilter.
add_delay() {
    [[ $1 =~ ^[0-9]+$ ]] || die "delay needs a round trip in milliseconds"
    command -v wirefilter >/dev/null || die "install vde-switch and vde-wirefilter"
    [[ -e $LAB/pids/wire ]] && die "a delay is already set"
    local hub
    hub=$(live_pid hub)
    in_hub ip -batch - <<<"tuntap add near mode tap
tuntap add far mode tap
addr del $HUB/24 dev br0
addr add $HUB/24 dev near
link set near up
link set far master br0 up
neigh flush all"
    # Both programs stop at the end of their input; a FIFO opened both ways never ends.
    mkfifo "$LAB/silence"
    # shellcheck disable=SC2016 # expanded by the inner shell
    local endless=(nsenter --target "$hub" --net sh -c 'exec "$@" <>"$0"' "$LAB/silence")
    spawn switch "${endless[@]}" vde_switch --hub --tap near --sock "$LAB/vde"
    wait_for switch test -S "$LAB/vde/ctl"
    spawn wire "${endless[@]}" wirefilter -v "$LAB/vde:tap://far" -d "$(($1 / 2))"
    wait_for wire in_hub timeout 2 bash -c ": 2>/dev/null </dev/tcp/$NET.1/22"
}
