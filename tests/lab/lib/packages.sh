# shellcheck shell=bash
# Tiny packages for tests of package modules: quick to install, and the same on every machine.
# The hosts' sources name /apt-lab. They do not name /apt-extra, which a test may add.

packages_image() { cached packages "$(declare -f build_packages make_package)" build_packages; }

# make_package FOLDER NAME VERSION [CONTROL_LINE]: packs what the caller put in FOLDER/tree.
make_package() {
    local tree=$1/tree
    mkdir -p "$tree/DEBIAN" "$tree/usr/share/$2"
    echo "$3" >"$tree/usr/share/$2/version"
    printf '%s\n' "Package: $2" "Version: $3" 'Architecture: all' 'Maintainer: distgl' 'Section: misc' \
        'Priority: optional' "${@:4}" 'Description: a package for tests' >"$tree/DEBIAN/control"
    SOURCE_DATE_EPOCH=1600000000 dpkg-deb -Zgzip --root-owner-group --build "$tree" "$1/$2_$3_all.deb"
    rm -r "$tree"
}

build_packages() {
    local main=$1/apt-lab extra=$1/apt-extra tree=$1/apt-lab/tree version
    for version in 1.0 2.0; do
        make_package "$main" lab-hello "$version"
        make_package "$main" lab-lib "$version"
        mkdir -p "$tree"/{DEBIAN,etc}
        echo "version=$version" >"$tree/etc/lab-config.conf"
        echo /etc/lab-config.conf >"$tree/DEBIAN/conffiles"
        make_package "$main" lab-config "$version"
    done
    make_package "$main" lab-app 1.0 'Depends: lab-lib' 'Recommends: lab-hello'
    make_package "$main" lab-rival 1.0 'Conflicts: lab-hello' 'Provides: lab-virtual'
    mkdir -p "$tree/lib/systemd/system"
    printf '[Service]\nExecStart=/bin/sleep infinity\nExecReload=/bin/true\n[Install]\nWantedBy=multi-user.target\n' \
        >"$tree/lib/systemd/system/lab-service.service"
    make_package "$main" lab-service 1.0
    mkdir -p "$tree/DEBIAN"
    install /dev/stdin "$tree/DEBIAN/postinst" <<<$'#!/bin/sh\nexit 1'
    make_package "$main" lab-broken 1.0
    make_package "$extra" lab-extra 1.0
    make_package "$extra" lab-hello 3.0
    index_debs "$main"
    index_debs "$extra"
}
