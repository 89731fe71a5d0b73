"""Runs `minesweeper status` on processes that the test started, and on no others."""

import json

import harness
from operate_support import COMMAND, SUBJECT, command, compile_c
from steps import with_own_mounts

WAIT = [SUBJECT, "wait"]
SHELL = ["sh", "-c", "echo ready && read -r _"]
HARDENED = harness.program("operate/hardened")
# A status block as any program could make one.
FORGERY = r"""
#include <stdio.h>
unsigned long counters[22] = {1, %(counters)s};
struct { unsigned long claimed; unsigned char cells[4096][2]; } ring = {%(ring)s};
struct {
    _Alignas(64) char magic[16]; void *self; long layout; void *counters; long size, reason;
    char version[24]; const void *description, *options, *library, *messages;
} block = {"MineSweeper\177here", &block, 1, counters, sizeof counters, 0, "%(version)s", 0,
           %(options)s, %(library)s, %(messages)s};
int main(void) { puts("ready"); fflush(stdout); getchar(); }
"""


def as_json(*words):
    return json.loads(command("status", "--json", *words).stdout)


def forged(folder, name="a", **fields):
    """The command line of a program whose status block has these fields, written in C."""
    defaults = dict.fromkeys(("counters", "ring", "options", "library"), "0")
    defaults |= {"version": "9.0", "messages": "&ring"}
    return [compile_c(folder / f"minesweeper-{name}", FORGERY % (defaults | fields))]


def among(*processes, cgroups=None):
    """A prefix that hides all other processes: the tests read none that they did not start.

    In `cgroups`, a folder, a file named by a process's ID stands in for its cgroup file."""
    script = """mount -t tmpfs none /mnt && mkdir /mnt/self && for id in $1; do
        mkdir "/mnt/$id" && mount --bind "/proc/$id" "/mnt/$id" || exit
        test -f "$2/$id" || continue
        for file in "/mnt/$id"/task/*/cgroup; do mount --bind "$2/$id" "$file" || exit; done
    done && mount --rbind /mnt /proc"""
    return with_own_mounts(script, " ".join(map(str, processes)), cgroups or "/dev/null")


def list_among(processes, *words, cgroups=None):
    prefix = among(*processes, cgroups=cgroups)
    return harness.run([*prefix, COMMAND, "status", *words], preload=None)
