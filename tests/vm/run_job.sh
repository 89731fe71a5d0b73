# shellcheck shell=dash
# Runs a guest's job, and reports its end through the kernel's log, after any complaint in there.
# shellcheck source=/dev/null
. /guest/settings
ulimit -S -c 0
# As under systemd. Some tests open thousands of connections.
ulimit -H -n 524288
sh /guest/job </dev/null >"$OUTPUT" 2>&1
status=$?
# Changing a port's settings waits until its output has been sent.
stty -F "$OUTPUT" raw
echo "<2>guest: the job ended with status $status" >/dev/kmsg
# The host now ends the machine. The end of process 1 would be a panic.
sleep 60
