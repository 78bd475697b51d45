# shellcheck shell=bash
# Virtual machines: a kernel of their own, for NFS, CIFS and real reboots. QEMU emulates them
# in software, so they need no KVM, and run about ten times slower than this machine.

# Skips hardening, which throw-away hosts don't need and emulation pays for. The long unit
# timeout allows for a busy machine.
KERNEL_TUNING="norandmaps nokaslr mitigations=off init_on_alloc=0 apparmor=0 audit=0 cryptomgr.notests \
no_timer_check tsc=reliable nowatchdog 8250.nr_uarts=1 loglevel=4 \
SYSTEMD_SECCOMP=0 systemd.default_timeout_start_sec=300"

vm_image() {
    local root
    root=$(root_image)
    cached vm "$root $(declare -f build_vm)" build_vm "$root"
}

build_vm() {
    local root=$1/root kernel=$1/kernel
    cp -a "$2" "$root"
    # Debian 12's cloud kernel has NVMe and ext4 built in, so it needs no initramfs.
    download_debs bookworm "$kernel" linux-image-cloud-amd64
    dpkg-deb -x "$kernel"/linux-image-[0-9]*.deb "$kernel"
    mv "$kernel"/boot/vmlinuz-* "$1/vmlinuz"
    mkdir -p "$root/lib/modules"
    mv "$kernel"/lib/modules/* "$root/lib/modules/"
    chroot "$root" depmod "$(ls "$root/lib/modules")"
    echo 'LABEL=root / ext4 defaults 0 0' >"$root/etc/fstab"
    # networkd, as on Ubuntu Server: it makes network-online.target meaningful.
    chroot "$root" systemctl enable systemd-networkd systemd-networkd-wait-online
    mke2fs -q -t ext4 -L root -E lazy_itable_init=0 -d "$root" "$1/disk.img" 8G
    rm -rf "$root" "$kernel"
}

make_disk() {
    local host=$LAB/hosts/$1 file
    mkdir -p "$host/identity/etc/systemd/network"
    printf '[Match]\nType=ether\n[Network]\nAddress=%s/24\nLinkLocalAddressing=no\nIPv6AcceptRA=no\n' "$NET.$1" \
        >"$host/identity/etc/systemd/network/lab.network"
    cp --sparse=always "$2/disk.img" "$host/disk.img"
    find "$host/identity" -type f -printf '%P %U\n' | while read -r file owner; do
        printf '%s\n' "cd /${file%/*}" "write $host/identity/$file ${file##*/}" \
            "set_inode_field ${file##*/} uid $owner" "set_inode_field ${file##*/} gid $owner"
    done | debugfs -w -f - "$host/disk.img" &>>"$LAB/log/debugfs.log"
}

vm_start() {
    local image
    image=$(vm_image)
    [[ -e $LAB/hosts/$1/disk.img ]] || make_disk "$1" "$image"
    in_hub ip -batch - <<<"tuntap add v$1 mode tap
link set v$1 master br0 up"
    spawn "host$1" nsenter --target "$(live_pid hub)" --net "$SELF" _ vm_power_on "$1" "$image"
}

# A new QEMU for each boot, until the host powers off: QEMU 7.2 is very slow to reset in
# place once it holds much translated code.
vm_power_on() {
    local mac
    printf -v mac '02:00:00:00:00:%02x' "$1"
    until tail -n 3 "$LAB/log/host$1.log" | grep -aq 'reboot: Power down'; do
        qemu-system-x86_64 -accel tcg -cpu qemu64,+rdrand -m "${DISTGL_LAB_MEMORY:-1024}" -no-reboot \
            -nodefaults -display none -serial stdio -kernel "$2/vmlinuz" \
            -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 $KERNEL_TUNING" \
            -drive "file=$LAB/hosts/$1/disk.img,format=raw,if=none,id=disk,cache=unsafe" \
            -device nvme,drive=disk,serial=root -netdev "tap,id=net,ifname=v$1,script=no,downscript=no" \
            -device "virtio-net-pci,netdev=net,mac=$mac,romfile="
    done
}

vm_ready() { (vm_on "$1" test ! -e /run/nologin) </dev/null 2>/dev/null || ! sleep 1; }

vm_on() {
    (($# >= 2)) || die "on needs a host number and a command"
    local command=("${CLEAN_ENV[@]}" "${@:2}")
    exec nsenter --target "$(live_pid hub)" --net \
        ssh -F "$LAB/ssh_config" -o BatchMode=yes -o ConnectTimeout=60 "root@host$1" "cd / && ${command[*]@Q}"
}
