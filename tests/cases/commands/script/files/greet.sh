#!/bin/sh
echo "$WORD $1 in $PWD" | tee greeted
exit "${2:-0}"
