# shellcheck shell=bash
# The cache: things that are built once and then shared by every lab.

CACHE=$(realpath -m "${DISTGL_LAB_CACHE:-/var/tmp/distgl-lab}")

# cached NAME RECIPE BUILDER [ARG...]: prints the folder that `BUILDER FOLDER ARG...` filled.
# Another RECIPE text gives another folder, so a stale build is never used.
cached() {
    local name=$1 sum folder
    sum=$(sha256sum <<<"$2")
    folder=$CACHE/$name-${sum:0:12}
    if [[ ! -d $folder ]]; then
        mkdir -p "$CACHE"
        (
            flock 9
            [[ -d $folder ]] && exit
            echo "lab: building $name, once; log in $folder.log" >&2
            trap 'tail -n 30 "$folder.log" >&8; echo "lab: could not build $name" >&8' EXIT
            rm -rf --one-file-system "$folder.part"
            mkdir "$folder.part"
            (LC_ALL=C "$3" "$folder.part" "${@:4}") </dev/null >"$folder.log" 2>&1 8>&- 9>&-
            mv -T "$folder.part" "$folder"
            trap - EXIT
        ) 8>&2 9>"$folder.lock"
    fi
    echo "$folder"
}
