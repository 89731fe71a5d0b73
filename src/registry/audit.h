/* Marks what the registry points to. When epoll data would pin a block, an audit first reads the
 * kernel's own list in /proc, and drops the records of registrations that have ended.
 *
 * That list is slow to read, and the instance is locked meanwhile. So a long one is read only now
 * and then, and the blocks wait. Descriptors that are deleted from their instance, or are known to
 * be alone when they are closed, need no audit. */
#pragma once

#include "base/compiler.h"

/* For the sweeping thread, at the start of marking. */
void audit_mark_registered(bool demanded);

/* For any thread: whether the last audit that was needed could not be made. */
bool audit_is_unavailable(void);
