#include "interpose/blocking.h"

#include <sys/socket.h>

#include "elf/libc.h"
#include "os/memory.h"
#include "space/pages.h"

bool next_is_libc(const void *next) {
    return span_holds(libc_span(), (uintptr_t)next);
}

size_t control_room_of(const struct msghdr *message, long flags) {
    return (flags & MSG_WAITALL) && argument_is_readable(message, sizeof *message)
               ? message->msg_controllen
               : 0;
}

/* Asking costs a system call, so we do not ask about our caller's frames or an open heap page. */
static bool page_is_readable(uintptr_t page) {
    const size_t frames_bytes = 8 * KIB;
    return page - align_down((uintptr_t)&page, PAGE_BYTES) <= frames_bytes ||
           (heap_holds(page) && page_state_at(page - heap.base) == PAGE_OPEN) ||
           !memory_would_fault(page);
}

bool argument_is_readable(const void *argument, size_t size) {
    uintptr_t start = (uintptr_t)argument, page = align_down(start, PAGE_BYTES);
    if (start == 0 || size > UINTPTR_MAX - start) return false;
    while (page < start + size && page_is_readable(page)) page += PAGE_BYTES;
    return page >= start + size;
}

long with_errno(long result) {
    enum { LARGEST_ERROR = 4095 };
    if (result >= 0 || result < -LARGEST_ERROR) return result;
    errno = (int)-result;
    return -1;
}
