#include "arch/machine.h"

#include <sys/auxv.h>

unsigned machine_known_page_shift;

unsigned machine_measure_page_shift(void) {
    unsigned shift = __builtin_ctzl(getauxval(AT_PAGESZ));
    __atomic_store_n(&machine_known_page_shift, shift, __ATOMIC_RELAXED);
    return shift;
}

/* The kernel puts these bytes on the first stack, and that just below the end. */
uintptr_t machine_usual_address_end(void) {
    return 2 * highest_power_of_two(getauxval(AT_RANDOM));
}
