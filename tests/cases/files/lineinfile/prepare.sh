#!/bin/sh
mkdir /srv/t && cd /srv/t || exit
printf 'a=1\nb=2\na=3\n# end' >plain
printf 'one\r\ntwo\r\n' >crlf
printf 'caf\351\nold\n' >latin
printf 'x\ny' >open-end
printf 'x\ny\nx\n' >anchors
ln -s anchors link
