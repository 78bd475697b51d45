#!/bin/sh
mkdir /srv/t && cd /srv/t || exit
printf 'one\ntwo\nthree' >text
printf 'a\n# BEGIN ANSIBLE MANAGED BLOCK\nold\n# END ANSIBLE MANAGED BLOCK\nb\n' | tee update >remove
printf 'x=1\n[a]\nx=1\nx=2\n[b]\nx=1\n[b]\nx=1\n' >replace
printf 'one\r\ntwo\r\n' | tee crlf-block >crlf-replace
printf 'mounted\n' | tee source >mounted
mount --bind source mounted
