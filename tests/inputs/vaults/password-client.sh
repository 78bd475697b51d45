#!/bin/sh
echo "key for $2"
