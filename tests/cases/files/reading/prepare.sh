#!/bin/sh
mkdir -p /srv/t/sub/deep && cd /srv/t || exit
echo 'port 22' | tee a.conf .hidden.conf >sub/deep/c.conf
head -c 2048 /dev/zero >sub/big.log
touch -d '10 days ago' sub/big.log
chmod 600 a.conf
ln -s a.conf link
