/* Reads memfd_secret's pages. The kernel refuses to copy them, and a copy would betray them. So we
 * map each a second time, at an address of ours that the program cannot unmap, and read it there.
 */
#pragma once

#include "sweep/edges.h"

enum secret_outcome {
    SECRET_SCANNED,
    SECRET_GONE, /* The address is unmapped now, or is private memory. */
    SECRET_UNREADABLE,
};

/* With the cycle's lock held. */
enum secret_outcome secret_scan_page(const struct edge_scan *scan, uintptr_t page);
