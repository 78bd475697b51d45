# shellcheck shell=bash
# Sets of wheels (../wheels/SET.txt), the hub's package index, and ready venvs made of them.

VENV_PATH=/home/ubuntu/venvs/dgl

wheels_image() {
    local list=$HERE/wheels/$1.txt
    [[ -f $list ]] || die "no set of wheels named '$1'; see $HERE/wheels"
    cached "wheels-$1" "$(<"$list")" download_wheels "$list"
}

# For the hosts' glibc, whatever this machine has, and for their Python or that of a line `# Python 3.12`.
download_wheels() {
    local minor python platforms=(--platform manylinux2014_x86_64)
    python=$(sed -n 's/^# Python //p' "$2")
    for minor in {17..31}; do platforms+=(--platform "manylinux_2_${minor}_x86_64"); done
    python3 -m pip download --no-cache-dir --progress-bar off --no-deps --only-binary :all: \
        --python-version "${python:-3.9}" "${platforms[@]}" --dest "$1" --requirement "$2"
}

# Offers a folder's wheels on the hub, as /wheels/FILE and as /simple/PROJECT/FILE.
serve_wheels() {
    local wheel project
    for wheel in "$1"/*.whl; do
        project=${wheel##*/}
        project=${project%%-*}
        project=${project//[_.]/-}
        mkdir -p "$LAB/www/simple/${project,,}"
        ln -sf "$wheel" "$LAB/www/simple/${project,,}/"
        ln -sf "$wheel" "$LAB/www/wheels/"
    done
}

venv_image() {
    local wheels base
    wheels=$(wheels_image "${1##*+}")
    if [[ $1 == *+* ]]; then
        base=$(venv_image "${1%+*}")
        cached "venv-$1" "$base $wheels $(declare -f extend_venv)" extend_venv "$base" "${1##*+}"
    else
        cached "venv-$1" "$wheels $VENV_PATH $(declare -f build_venv)" build_venv "$1"
    fi
}

# A venv holds absolute paths, so it is built inside a host, at the path where hosts will see it.
build_venv() (
    lab=(env "DISTGL_LAB=$1.lab" "$SELF") # not local: after a failure, the trap would no longer see it
    trap '"${lab[@]}" down' EXIT
    "${lab[@]}" up light 1 --wheels "$2" --share "$VENV_PATH" --owner "$BASHPID"
    "${lab[@]}" on 1 sh -ec "apt-get update; apt-get install -y --no-install-recommends python3.9-venv
        python3.9 -m venv $VENV_PATH
        $VENV_PATH/bin/pip install --no-cache-dir --no-deps --no-index --find-links http://$HUB/wheels/ \
            --trusted-host $HUB $(tr '\n' ' ' <"$HERE/wheels/$2.txt")"
    mv "$1.lab"/share/* "$1/"
)

# Hard links, so that a few more packages cost no second copy of torch.
extend_venv() (
    lab=(env "DISTGL_LAB=$1.lab" "$SELF")
    trap '"${lab[@]}" down' EXIT
    "${lab[@]}" up light 1 --wheels "$3" --share "$VENV_PATH" --owner "$BASHPID"
    cp -al "$2"/* "$1.lab/share/"
    "${lab[@]}" on 1 sh -ec "apt-get update; apt-get install -y --no-install-recommends python3-distutils
        $VENV_PATH/bin/pip install --no-cache-dir --no-deps --no-index --find-links http://$HUB/wheels/ \
            --trusted-host $HUB $(tr '\n' ' ' <"$HERE/wheels/$3.txt")"
    mv "$1.lab"/share/* "$1/"
)
