#!/bin/sh
mkdir /srv/t && cd /srv/t || exit
printf 'top=1\n\n[a]\n;x = old\ny=1\ny=2\nz=1\nk=1\nk=2\n\n# about b\n[b]\nq=1\n[peer]\nid=1\n[peer]\nid=2\n' >ini
