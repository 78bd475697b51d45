#!/bin/sh
mkdir -p /srv/t/tree/sub /srv/t/gone/sub /srv/t/empty && cd /srv/t || exit
touch plain tree/sub/data tree/run gone/sub/x in-the-way target dated
chmod 755 tree/run
ln -s target link
ln -s plain moved
