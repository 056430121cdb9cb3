#!/bin/sh
# Usage: with-progress.sh LOG COMMAND...
# Runs a long install with its output in LOG, and says every 15 seconds how far it is.
log=$1
shift
"$@" >"$log" 2>&1 &
install=$!
trap 'kill $install; exit 130' INT TERM
seconds=0
while kill -0 $install 2>/dev/null; do
  sleep 1
  seconds=$((seconds + 1))
  [ $((seconds % 15)) = 0 ] || continue
  compiled=$(grep -oE '\[([0-9]+/[0-9]+| *[0-9]+%)\]' "$log" | tail -n 1)
  if [ -n "$compiled" ]; then
    echo "  ${seconds}s: compiling llama.cpp $compiled"
  else
    echo "  ${seconds}s: fetching packages"
  fi
done
wait $install && exit
tail -n 30 "$log"
echo "The install failed. Its whole output is in $log."
exit 1
