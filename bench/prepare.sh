# shellcheck shell=bash
# What each benchmark's script starts with, from the project's folder.
source scripts/lib/install.sh

# run_benchmark MODULE ARGUMENT...: runs it as root, on a release build unless --distgl names a binary.
run_benchmark() {
    install_lab_tools containers
    install_packages time
    if [[ " $* " != *" --distgl"* && " $* " != *" --help "* ]]; then
        install_rust
        cargo build --locked --release
        set -- "$@" --distgl "${CARGO_TARGET_DIR:-target}/release/distgl"
    fi
    as_root /usr/bin/python3 -B -m "bench.$1" "${@:2}"
}
