# shellcheck shell=bash
# A lab's processes. Each is recorded with its start time, so that a recycled pid is never signalled.

# Fails for a process that is gone or a zombie.
start_time() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] && echo "${fields[19]}"
}

record_pid() { echo "$2 $(start_time "$2")" >"$LAB/pids/$1"; }

live_pid() {
    local pid started
    { read -r pid started <"$LAB/pids/$1"; } 2>/dev/null && [[ $started && $(start_time "$pid") == "$started" ]] && echo "$pid"
}

# spawn NAME CMD...: starts CMD as a process group of its own, with its output in the lab's log folder.
spawn() {
    # Job control, because a plain `&` would leave SIGINT ignored in everything that the lab runs.
    set -m
    "${@:2}" </dev/null >>"$LAB/log/$1.log" 2>&1 &
    set +m
    record_pid "$1" $!
    disown
}

# wait_for NAME TEST...: until TEST succeeds; fails if NAME ends first.
wait_for() {
    local deadline=$((SECONDS + 900))
    until "${@:2}"; do
        live_pid "$1" >/dev/null || die "$1 stopped: $(tail -n 20 "$LAB/log/$1.log")"
        ((SECONDS < deadline)) || die "$1 did not start in time: $(tail -n 20 "$LAB/log/$1.log")"
        sleep 0.1
    done
}

# stop NAME...: the disks are thrown away, so nothing needs a clean shutdown.
stop() {
    local name pid deadline=$((SECONDS + 30))
    for name; do
        if pid=$(live_pid "$name"); then kill -KILL -- "-$pid" "$pid" 2>/dev/null || true; fi
    done
    for name; do
        while live_pid "$name" >/dev/null && ((SECONDS < deadline)); do sleep 0.05; done
    done
}
