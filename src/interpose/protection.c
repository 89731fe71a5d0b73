#include "interpose/protection.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "os/linux.h"
#include "runtime/runtime.h"
#include "space/pages.h"

/* Mere hints are left out, because sweeps read altered pages slowly. */
static bool alters_pages(int advice) {
    return advice == LINUX_MADV_GUARD_INSTALL || advice == MADV_DONTFORK ||
           advice == MADV_WIPEONFORK || advice == MADV_DONTDUMP;
}

void protection_before_call(long number, uintptr_t address, size_t length, long how) {
    if (number == SYS_mprotect || number == SYS_pkey_mprotect ||
        (number == SYS_madvise && alters_pages((int)how)))
        pages_note_altered(address, length);
}

EXPORT int mprotect(void *address, size_t length, int protection) {
    protection_before_call(SYS_mprotect, (uintptr_t)address, length, protection);
    return NEXT_DEFINITION(mprotect)(address, length, protection);
}

EXPORT int pkey_mprotect(void *address, size_t length, int protection, int key) {
    protection_before_call(SYS_pkey_mprotect, (uintptr_t)address, length, protection);
    return NEXT_DEFINITION(pkey_mprotect)(address, length, protection, key);
}

EXPORT int madvise(void *address, size_t length, int advice) {
    protection_before_call(SYS_madvise, (uintptr_t)address, length, advice);
    return NEXT_DEFINITION(madvise)(address, length, advice);
}
