#!/bin/bash
# The usual Redis lock: SET NX PX, a watchdog that renews, and a compare-and-delete. The fault run shows that it overlaps.
# It is given every advantage: its work is killed at the first failed renewal, and dies with this script.
#
# usage: recipe.sh URL LEASE_MS COMMAND...
url=$1 lease=$2 value=$TENURE_ID-$$
shift 2

redis() { timeout 0.25 redis-cli -u "$url" "$@" 2>/dev/null; }
if_held() { redis EVAL "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call($1) end" 1 lock "$value"; }
release() {
    kill -KILL %setpriv 2>/dev/null
    wait
    if_held "'DEL', KEYS[1]"
}
# Bash 5.2 can lose a trap that fires beside a command substitution, so this script has none.
trap 'release; exit' TERM

while true; do
    if redis SET lock "$value" NX PX "$lease" | grep -qx OK; then
        setpriv --pdeathsig KILL env "TENURE_TOKEN=${EPOCHREALTIME/[.,]/}" "$@" &
        while jobs -r | grep -q . && if_held "'PEXPIRE', KEYS[1], $lease" | grep -qx 1; do sleep 0.2; done
        release
    fi
    sleep 0.2
done
