#!/bin/sh
# Runs the user's program for one task, and kills it when standard input closes. The TaskManager
# holds the other end, so that also happens if the TaskManager is killed.
program=$1
# The client puts its folder, variables and arguments here. Java would not pass every byte on.
folder=.
set -- "$program"

# Where the folder is missing, a relative path must fail rather than lead somewhere else.
cd "$folder" 2>/dev/null || { cd "$(mktemp -d)" && rmdir "$PWD"; } || exit

exec 3<&0 </dev/null
env -- "$@" 3<&- &
child=$!
{ read -r _ <&3; kill -KILL "$child"; } >/dev/null 2>&1 &
watcher=$!

wait "$child" 2>/dev/null
status=$?
kill "$watcher" 2>/dev/null
wait "$watcher" 2>/dev/null
exit "$status"
