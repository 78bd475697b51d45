#!/bin/sh
set -e
apt-get update && apt-get install -y --no-install-recommends make
mkdir /srv/t /srv/t/other
cat >/srv/t/Makefile <<'END'
built: ; echo $(WORD) >$@
broken: ; false
END
