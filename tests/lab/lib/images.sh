# shellcheck shell=bash
# The Debian root that every kind of host starts from, and the apt repository that it can use.

RELEASE=bullseye

# libnss-systemd, as on Ubuntu: it breaks user look-ups in static glibc programs.
ROOT_PACKAGES=(
    acl apt-utils ca-certificates cron dbus file iproute2 kmod libnss-systemd libpam-systemd logrotate
    netbase openssh-server procps python3 python3-apt sudo systemd-sysv udev
)
REPOSITORY_PACKAGES=(
    acl bzip2 cifs-utils cron curl debconf-utils git gnupg iptables keyutils kmod less libgomp1 logrotate lsb-release
    make nano nfs-common nfs-kernel-server psmisc python3-apt python3-debian python3-packaging python3-pip
    python3-setuptools python3-venv python3-virtualenv python3.9-venv rsync samba tree tzdata ufw unzip
    virtualenv wget xz-utils zip zsh zstd openssh-client btrfs-progs dosfstools locales xfsprogs
    munge slurm-client slurmctld slurmd
)
# The newer releases serve tests of `setup` only.
NEWER_REPOSITORY_PACKAGES=(cifs-utils keyutils libgomp1 nfs-common nfs-kernel-server openssh-client python3-venv)

use_release() {
    case $1 in
        bullseye) ;;
        bookworm) REPOSITORY_PACKAGES=("${NEWER_REPOSITORY_PACKAGES[@]}") ;;
        trixie) REPOSITORY_PACKAGES=("${NEWER_REPOSITORY_PACKAGES[@]}") ROOT_PACKAGES+=(sudo-rs) ;;
        *) die "the release must be bullseye, bookworm or trixie" ;;
    esac
    RELEASE=$1
}

root_image() { cached "root-$RELEASE" "${ROOT_PACKAGES[*]} $HUB $(declare -f build_root)" build_root; }
repository_image() { cached "apt-$RELEASE" "${REPOSITORY_PACKAGES[*]} $(declare -f build_repository)" build_repository; }

# The apt source line of a Debian release: from this machine's own mirror, if it has one.
debian_source() {
    local mirror
    # shellcheck disable=SC2016 # $(...) is apt's own field syntax
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    # Ubuntu has none, and gets the one that mmdebstrap would choose.
    mirror=${DISTGL_LAB_MIRROR:-${mirror:-$(grep -om1 "http://[a-z.]*/debian['\"];" "$(command -v mmdebstrap)" | tr -d "'\";")}}
    [[ $mirror ]] || die "found no Debian mirror; set DISTGL_LAB_MIRROR"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main"
}

# download_debs RELEASE FOLDER PACKAGE...: with all dependencies, whatever this machine has installed.
download_debs() {
    local apt=$2/apt
    mkdir -p "$apt"/{lists,archives}/partial "$apt/none"
    debian_source "$1" >"$apt/sources.list"
    : >"$apt/status"
    local options=(
        -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/none"
        -o "Dir::Etc::PreferencesParts=$apt/none" -o "Dir::State=$apt" -o "Dir::State::status=$apt/status"
        -o "Dir::Cache=$apt" -o APT::Sandbox::User=root -o Acquire::Retries=3
    )
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends "${@:3}"
    mv "$apt"/archives/*.deb "$2/"
    rm -rf "$apt"
}

# Makes a folder of packages a flat, unsigned apt repository.
index_debs() (
    cd "$1" || exit
    apt-ftparchive packages . >Packages
    release=$(apt-ftparchive release .)
    echo "$release" >Release
)

build_repository() {
    download_debs "$RELEASE" "$1" "${REPOSITORY_PACKAGES[@]}"
    index_debs "$1"
}

build_root() {
    local root=$1
    mmdebstrap --mode=root --variant=minbase --include="${ROOT_PACKAGES[*]}" "$RELEASE" "$root" "$(debian_source "$RELEASE")"
    chroot "$root" useradd --create-home --uid 1000 --shell /bin/bash --password '*' ubuntu
    echo 'ubuntu ALL=(ALL) NOPASSWD:ALL' >"$root/etc/sudoers.d/ubuntu"
    chmod 440 "$root/etc/sudoers.d/ubuntu"
    # As on Ubuntu 25.10 and later.
    if [[ -e $root/usr/lib/cargo/bin/sudo ]]; then ln -s /usr/lib/cargo/bin/sudo "$root/usr/local/bin/sudo"; fi
    chroot "$root" install -d -o ubuntu -g ubuntu -m 700 /home/ubuntu/.ssh
    install -d -m 700 "$root/root/.ssh"
    printf 'deb [trusted=yes] http://%s/%s ./\n' "$HUB" apt "$HUB" apt-lab >"$root/etc/apt/sources.list"
    # Timers would take apt's lock in the middle of a test; nobody logs in on the console.
    chroot "$root" systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer e2scrub_reap.service \
        fstrim.timer getty.target serial-getty@.service console-getty.service systemd-timesyncd.service
    # Each host gets an identity of its own when it starts.
    rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/{hostname,hosts,machine-id,resolv.conf} "$root/var/lib/dbus/machine-id"
    echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >"$root/etc/ssh/sshd_config.d/lab.conf"
    : >"$root/etc/resolv.conf"
}
