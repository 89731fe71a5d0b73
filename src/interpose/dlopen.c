/* A plugin opened with RTLD_DEEPBIND, and a dlsym on libc's own handle, look past the preload and
 * would find a second allocator. Before the first dlopen we make libc's and jemalloc's own symbols
 * lead to us, so that one allocator serves everybody. */
#include <dlfcn.h>

#include "arch/cpu.h"
#include "elf/modules.h"
#include "os/gate.h"
#include "os/lock.h"
#include "runtime/runtime.h"

/* clang-format off */
static const char *const allocator_names[] = {
    "malloc", "free", "calloc", "realloc", "reallocarray", "memalign", "posix_memalign",
    "aligned_alloc", "valloc", "pvalloc", "malloc_usable_size", "free_sized", "free_aligned_sized",
    "__libc_malloc", "__libc_free", "__libc_calloc", "__libc_realloc", "__libc_memalign",
    "__libc_valloc", "__libc_pvalloc",
    "mallocx", "rallocx", "xallocx", "sallocx", "nallocx", "dallocx", "sdallocx",
    "_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t", "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_t", "_ZnamSt11align_val_tRKSt9nothrow_t",
    "_ZdlPv", "_ZdlPvm", "_ZdlPvRKSt9nothrow_t", "_ZdaPv", "_ZdaPvm", "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t", "_ZdlPvmSt11align_val_t", "_ZdlPvSt11align_val_tRKSt9nothrow_t",
    "_ZdaPvSt11align_val_t", "_ZdaPvmSt11align_val_t", "_ZdaPvSt11align_val_tRKSt9nothrow_t",
};
/* clang-format on */

static void redirect_once(void) {
    static struct lock lock;
    static atomic_bool done;
    if (done) return;
    if (runtime_owns_malloc() && runtime_ensure()) {
        gate_enter();
        lock_acquire(&lock);
        module_redirect(module_by_soname("libc.so"), allocator_names, COUNT_OF(allocator_names));
        module_redirect(module_by_soname("libjemalloc.so"), allocator_names,
                        COUNT_OF(allocator_names));
        lock_release(&lock);
        gate_leave();
    }
    done = true;
}

__attribute__((used)) static void *prepare_dlopen(void) {
    redirect_once();
    return NEXT_DEFINITION(dlopen);
}

/* A jump, not a call: dlopen takes its search path from the module of its return address. */
DEFINE_TRAMPOLINE(dlopen, prepare_dlopen);
