# shellcheck shell=bash
# A Python for uv to download from the hub, as the hosts cannot reach uv's own.

python_image() { cached "python-$1" "$HUB $(declare -f pack_python)" pack_python "$1"; }

pack_python() {
    local folder major minor patch
    # shellcheck disable=SC2016 # expanded by the inner shell
    folder=$(bash -ec 'source "$0"; portable_python "$1"' "$HERE/../../scripts/lib/install.sh" "$2")
    tar -C "$folder" --transform 's|^\.|python|S' -cf - . | gzip -1 >"$1/python.tar.gz"
    read -r major minor patch < <("$folder/bin/python3" -c 'import sys; print(*sys.version_info[:3])')
    cat >"$1/downloads.json" <<END
{"cpython-$major.$minor.$patch-linux-x86_64-gnu": {
    "name": "cpython", "arch": {"family": "x86_64", "variant": null}, "os": "linux", "libc": "gnu",
    "major": $major, "minor": $minor, "patch": $patch, "prerelease": "", "variant": null,
    "url": "http://$HUB/python/python.tar.gz", "sha256": "$(sha256sum <"$1/python.tar.gz" | cut -d' ' -f1)"}}
END
}

# serve_python FOLDER I: offers it as /python, and tells host I's logins.
serve_python() {
    ln -sfT "$1" "$LAB/www/python"
    echo "UV_PYTHON_DOWNLOADS_JSON_URL=http://$HUB/python/downloads.json" >"$LAB/hosts/$2/identity/etc/environment"
}
