# shellcheck shell=bash
# A Samba server on the hub. It lives in a root of its own, so this machine gains no service or user.

samba_image() {
    local root repository
    root=$(root_image)
    repository=$(repository_image)
    cached samba "$root $repository $(declare -f build_samba)" build_samba "$root" "$repository"
}

build_samba() {
    local root=$1
    cp -a "$2/." "$root"
    cp -a "$3" "$root/apt"
    echo 'deb [trusted=yes] file:/apt ./' >"$root/etc/apt/sources.list"
    install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
    chroot "$root" apt-get update
    DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get install -y --no-install-recommends \
        -o Dpkg::Options::=--force-unsafe-io samba
    rm -r "${root:?}/apt"
    chroot "$root" useradd --no-create-home smbuser
    chroot "$root" install -d -o smbuser /srv/share
    printf '%s\n' '[global]' 'server role = standalone server' 'smb ports = 445' 'disable netbios = yes' \
        'load printers = no' 'disable spoolss = yes' \
        '[share]' 'path = /srv/share' 'read only = no' 'valid users = smbuser' >"$root/etc/samba/smb.conf"
}

start_samba() {
    local image
    image=$(samba_image)
    # Every character that breaks careless quoting.
    printf %s "p,a\"s's \$HOME\\n=x" >"$LAB/smb_password"
    spawn samba nsenter --target "$(live_pid hub)" --net --uts unshare --mount "$SELF" _ become_samba "$image"
    wait_for samba hub_listens 445
}

become_samba() {
    local root=$LAB/samba/root password
    password=$(<"$LAB/smb_password")
    mkdir -p "$LAB"/samba/{upper,work,root}
    mount -t overlay overlay -o "lowerdir=$1,upperdir=$LAB/samba/upper,workdir=$LAB/samba/work" "$root"
    mkdir -p "$root/run/samba"
    cp "$LAB/etc-hosts" "$root/etc/hosts"
    printf '%s\n' "$password" "$password" | chroot "$root" smbpasswd -s -a smbuser
    exec chroot "$root" smbd --foreground --no-process-group --log-stdout
}
