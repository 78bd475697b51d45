#!/bin/sh
set -e
apt-get update && apt-get install -y --no-install-recommends git
export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'
git config --global user.name lab
git config --global user.email lab@lab.test
git init -q -b main /srv/origin && cd /srv/origin
commit() { echo "$1" >file && git add file && git commit -qm "$1"; }
commit one && git tag -a v1 -m v1
git clone -q . ../behind && git clone -q . ../dirty && echo edited >../dirty/file
git checkout -qb side && commit side
git checkout -q main && commit two
