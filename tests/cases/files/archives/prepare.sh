#!/bin/sh
set -e
apt-get update && apt-get install -y unzip zip
mkdir -p /srv/t/tar /srv/t/zip /srv/t/part /srv/t/sent /srv/t/url /srv/from/app/bin && cd /srv/from
echo text >app/readme
echo run >app/bin/run
chmod 755 app/bin/run
ln -s readme app/link
tar czf app.tgz app
zip -qry app.zip app
