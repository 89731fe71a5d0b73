/* dlclose unmaps a module's variables, and perhaps those of the modules that it brought in. */
#include <dlfcn.h>

#include "barrier/barrier.h"
#include "interpose/blocking.h"

BLOCKING(int, dlclose, 0, (void *module)) {
    barrier_before_erasing_unknown();
    this_thread.closing_modules++;
    int result = NEXT_DEFINITION(dlclose)(module);
    this_thread.closing_modules--;
    return result;
}

/* A module calls this as the last of its ordinary destructors. They may have copied its pointers
 * during a marking that began after dlclose did. */
EXPORT void __cxa_finalize(void *module) {
    NEXT_DEFINITION(__cxa_finalize)(module);
    if (this_thread.closing_modules > 0) barrier_before_erasing_unknown();
}
