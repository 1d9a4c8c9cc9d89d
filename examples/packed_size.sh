#!/bin/sh
# Prints the size of a file after gzip at a level: packed_size.sh FILE LEVEL
gzip "-$2" -c "$1" | wc -c
