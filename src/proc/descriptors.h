/* What /proc says of the program's descriptors. The sweeper has a table of its own, so it must look
 * through another thread's. */
#pragma once

#include "base/text.h"

struct descriptor_folder {
    struct text path; /* Of one thread, in /proc. */
};

/* Returns false if there is no thread whose descriptors we may read. */
bool descriptors_find_folder(struct descriptor_folder *folder);
/* False once the thread has ended, when every descriptor looks closed. */
bool descriptors_folder_is_live(const struct descriptor_folder *folder);

typedef void epoll_data_visitor(uint64_t data, void *context);

/* Visits nothing if the descriptor is closed, or is not epoll's. Returns false if that is unknown.
 */
bool descriptors_visit_epoll_data(const struct descriptor_folder *folder, int descriptor,
                                  epoll_data_visitor *visit, void *context);
