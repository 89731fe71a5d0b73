/* Names the systemd unit and the container that a process belongs to, from its cgroups. */
#pragma once

/* Each is plain ASCII, or NULL if there is none. */
struct process_unit {
    const char *unit, *container;
};

/* `folder` is a thread's in /proc. */
struct process_unit process_read_unit(const char *folder);
