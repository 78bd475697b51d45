# shellcheck shell=bash
# Installs what the scripts need on a Debian or Ubuntu machine. Each function does nothing if all is there.

TOOLS=${DISTGL_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/distgl-tools}
RUST_VERSION=1.95

# Runs a command as root, with the lab's settings and the user's proxy and pip settings.
as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        local name kept=()
        for name in $(compgen -e); do
            if [[ $name =~ ^(DISTGL_|INSTA_|PIP_|RUST_)|^CI$|_(proxy|PROXY)$ ]]; then kept+=("$name=${!name}"); fi
        done
        sudo env "${kept[@]}" "$@"
    fi
}

install_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "installing ${missing[*]}" >&2
    # An unrelated source that cannot be reached must not stop the install.
    as_root apt-get update -qq >&2 || true
    if [[ " ${missing[*]} " == *" qemu-system-x86 "* ]] && command -v qemu-img >/dev/null; then
        # A newer qemu-utils, from backports, conflicts with the release's emulator.
        missing+=("qemu-utils=$(apt-cache policy qemu-system-x86 | awk '/Candidate:/ {print $2}')")
    fi
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --allow-downgrades \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

# install_lab_tools containers|vm: the first serves light hosts too, and the second all kinds.
install_lab_tools() {
    local packages=(
        apt-utils ca-certificates curl debian-archive-keyring git iproute2 mmdebstrap openssh-client procps
        python3 python3-pip python3-venv rsync systemd-container vde-switch vde-wirefilter
    )
    if [[ $1 == vm ]]; then packages+=(e2fsprogs qemu-system-x86); fi
    install_packages "${packages[@]}"
}

has_recent_rust() {
    local version
    version=$(rustc --version 2>/dev/null) && version=${version#rustc } &&
        dpkg --compare-versions "${version%% *}" ge "$RUST_VERSION"
}

install_rust() {
    install_packages ca-certificates curl gcc libc6-dev
    has_recent_rust && return
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    has_recent_rust && return
    if ! command -v rustup >/dev/null; then
        # Debian keeps a recent Rust under these names.
        local offered
        as_root apt-get update -qq >&2 || true
        offered=$(LC_ALL=C apt-cache policy rustc-web | awk '/Candidate: [0-9]/ {print $2}')
        if dpkg --compare-versions "$offered" ge "$RUST_VERSION"; then
            install_packages rustc-web cargo-web rustfmt-web rust-web-clippy
            return
        fi
        curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none >&2
    fi
    rustup toolchain install "$RUST_VERSION" --profile minimal --component clippy,rustfmt >&2
    export RUSTUP_TOOLCHAIN=$RUST_VERSION
}

install_uv() {
    [[ -x $TOOLS/uv/bin/uv ]] && return
    install_packages python3-venv
    /usr/bin/python3 -m venv "$TOOLS/uv" && "$TOOLS/uv/bin/pip" install -q uv >&2
}

# portable_python VERSION: prints the folder of a Python that also runs in the lab's hosts, at any path.
# One that was built on this machine, as pyenv's are, may need a newer glibc than they have.
portable_python() (
    folder=$TOOLS/python$1
    mkdir -p "$TOOLS"
    exec 9>"$folder.lock"
    flock 9
    if [[ ! -d $folder ]]; then
        rm -rf "$folder.part"
        if command -v micromamba >/dev/null; then
            micromamba create -qy --always-copy -p "$folder.part/cpython-$1" -c conda-forge "python=$1" >&2 || exit
        else
            install_uv || exit
            UV_SYSTEM_CERTS=true "$TOOLS/uv/bin/uv" python install -q --no-bin --install-dir "$folder.part" "$1" >&2 || exit
        fi
        mv "$(find "$folder.part" -maxdepth 1 -type d -name 'cpython-*')" "$folder" || exit
        rm -rf "$folder.part"
    fi
    echo "$folder"
)

# python_tools NAME PYTHON REQUIREMENT...: prints the bin folder of a venv that has them.
# PYTHON is a version range; uv finds such a Python, or downloads one.
python_tools() {
    local venv=$TOOLS/$1 uv=$TOOLS/uv/bin/uv
    local -x UV_SYSTEM_CERTS=true # as apt and cargo do, for a site with its own mirror
    if [[ $(cat "$venv/requirements" 2>/dev/null) != "${*:2}" ]]; then
        install_uv || return
        rm -rf "$venv"
        # uv sees only the active one of pyenv's Pythons.
        PATH=$PATH$(printf ':%s' "${PYENV_ROOT:-$HOME/.pyenv}"/versions/*/bin) \
            "$uv" venv -q --python "$2" "$venv" >&2 || return
        "$uv" pip install -q --compile-bytecode --python "$venv" "${@:3}" >&2 || return
        echo "${*:2}" >"$venv/requirements"
    fi
    echo "$venv/bin"
}

# Prints the bin folder of the Ansible that recordings come from. DISTGL_ANSIBLE names another.
ansible_folder() {
    if [[ ${DISTGL_ANSIBLE:-} ]]; then
        echo "$DISTGL_ANSIBLE"
    else
        python_tools ansible '>=3.12' ansible==14.5.0 ansible-core==2.21.6
    fi
}

# The same, or where no Python 3.12 is to be had, that of the newest ansible-core that runs here.
any_ansible_folder() { ansible_folder || python_tools older-ansible '>=3.10' 'ansible-core<2.22'; }

# The oldest ansible-core through which distgl runs plugins.
oldest_ansible_folder() { python_tools oldest-ansible '>=3.8,<3.12' ansible-core==2.13.13; }
