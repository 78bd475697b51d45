#!/bin/sh
mkdir -p /srv/t/there/sub /srv/t/parts && cd /srv/t || exit
echo old | tee kept target other there/sub/data >parts/.hidden
echo run >there/run
chmod 750 there/run there/sub
ln -s run there/link
ln -s target followed
ln -s other replaced
printf one >parts/1.conf
echo two >parts/2.conf
