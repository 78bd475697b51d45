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
    cached vm "$root $(declare -f build_vm build_initramfs)" build_vm "$root"
}

build_vm() {
    local root=$1/root kernel=$1/kernel
    cp -a "$2" "$root"
    download_debs bookworm "$kernel" linux-image-cloud-amd64 busybox-static
    dpkg-deb -x "$kernel"/linux-image-[0-9]*.deb "$kernel"
    mv "$kernel"/boot/vmlinuz-* "$1/vmlinuz"
    build_initramfs "$kernel" >"$1/initramfs"
    mkdir -p "$root/lib/modules"
    mv "$kernel"/lib/modules/* "$root/lib/modules/"
    chroot "$root" depmod "$(ls "$root/lib/modules")"
    echo 'LABEL=root / ext4 defaults 0 0' >"$root/etc/fstab"
    # networkd, as on Ubuntu Server: it makes network-online.target meaningful.
    chroot "$root" systemctl enable systemd-networkd systemd-networkd-wait-online
    mke2fs -q -t ext4 -L root -E lazy_itable_init=0 -d "$root" "$1/disk.img" 8G
    rm -rf "$root" "$kernel"
}

# Loads the driver of a virtio disk. The kernel's built-in NVMe gives a disk up once emulation stalls it.
build_initramfs() (
    mkdir -p "$1"/early/{dev,new}
    cd "$1/early" || exit
    dpkg-deb -x "$1"/busybox-static_*.deb "$1/busybox"
    cp "$1/busybox/bin/busybox" "$1"/lib/modules/*/kernel/drivers/{virtio/*,block/virtio_blk}.ko .
    cat >init <<'END'
#!/busybox sh
for part in '' _ring _pci_legacy_dev _pci_modern_dev _pci _blk; do /busybox insmod /virtio$part.ko; done
/busybox mount -t devtmpfs dev /dev
until /busybox mount -t ext4 /dev/vda /new; do /busybox sleep 1; done
exec /busybox switch_root /new /sbin/init
END
    chmod +x init
    find . | ./busybox cpio -o -H newc
)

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
            -nodefaults -display none -serial stdio -kernel "$2/vmlinuz" -initrd "$2/initramfs" \
            -append "console=ttyS0 $KERNEL_TUNING" \
            -drive "file=$LAB/hosts/$1/disk.img,format=raw,if=none,id=disk,cache=unsafe" \
            -device virtio-blk-pci,drive=disk -netdev "tap,id=net,ifname=v$1,script=no,downscript=no" \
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
