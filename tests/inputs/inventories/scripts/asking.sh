#!/bin/sh
case $1 in
  --list) echo '{"db": ["d1", "d2"]}' ;;
  --host) echo "{\"asked\": \"$2\"}" ;;
esac
