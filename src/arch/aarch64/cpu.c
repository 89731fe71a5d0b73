#include "arch/cpu.h"

#include <string.h>
#include <sys/auxv.h>

/* By their numbers, which need no recent assembler. */
#define TAG_CHECK_OVERRIDE "s3_3_c4_c2_7" /* TCO */
#define KEY_RIGHTS "s3_3_c10_c2_4"        /* POR_EL0 */

#define HAS_MEMORY_TAGS (UINT64_C(1) << 18) /* HWCAP2_MTE */
#define HAS_KEYS (UINT64_C(1) << 63)        /* HWCAP2_POE */

/* clang-format off */
DEFINE_IN_ASSEMBLY(cpu_call_on_stack,
                   ".hidden cpu_call_on_stack\n"
                   OPEN_FRAME(176)
                   ".cfi_def_cfa_register x29\n"
                   "add x9, sp, 16\n"
                   STORE_CALLEE_SAVED(x9)
                   "mov sp, x1\n"
                   "blr x0\n"
                   "mov sp, x29\n"
                   CLOSE_FRAME(176)
                   "ret\n");
/* clang-format on */

NOINLINE void cpu_scrub_stack(void) {
    /* About as deep as jemalloc goes. */
    char area[2 * KIB];
    memset(area, 0, sizeof area);
    __asm__ volatile("" : : "r"(area) : "memory");
}

DEFINE_IN_ASSEMBLY(cpu_scrub_stack_to_depth, ".hidden cpu_scrub_stack_to_depth\n"
                                             "mov x1, sp\n"
                                             "1: stp xzr, xzr, [x1, -16]!\n"
                                             "subs x0, x0, 16\n"
                                             "b.hi 1b\n"
                                             "ret\n");

bool cpu_read_protection_keys(uint64_t *rights) {
    if (!(getauxval(AT_HWCAP2) & HAS_KEYS)) return false;
    __asm__ volatile("mrs %0, " KEY_RIGHTS : "=r"(*rights));
    return true;
}

/* Linux uses eight keys, of four bits each, so the override is kept in the upper half. */
uint64_t cpu_open_protection_keys(void) {
    const uint64_t all_rights = 0x77777777, overriding = 1 << 25;
    uint64_t keys = 0, override = 0;
    cpu_read_protection_keys(&keys);
    if (getauxval(AT_HWCAP2) & HAS_MEMORY_TAGS)
        __asm__ volatile("mrs %0, " TAG_CHECK_OVERRIDE : "=r"(override));
    cpu_restore_protection_keys(overriding << 32 | all_rights);
    return override << 32 | (uint32_t)keys;
}

void cpu_restore_protection_keys(uint64_t rights) {
    uint64_t features = getauxval(AT_HWCAP2);
    if (features & HAS_KEYS)
        __asm__ volatile("msr " KEY_RIGHTS ", %0\n isb" : : "r"(rights & UINT32_MAX) : "memory");
    if (features & HAS_MEMORY_TAGS)
        __asm__ volatile("msr " TAG_CHECK_OVERRIDE ", %0" : : "r"(rights >> 32) : "memory");
}

/* A flag in the first argument would promise a second. */
void *cpu_resolve_function(void *resolver) {
    return ((void *(*)(uint64_t, const void *))resolver)(getauxval(AT_HWCAP), NULL);
}

bool cpu_has_vector_scan(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMD;
}
