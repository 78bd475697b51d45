#!/bin/sh
echo no luck >&2
exit 3
