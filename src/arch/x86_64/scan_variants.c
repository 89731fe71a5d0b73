#include "arch/cpu.h"
#include "arch/x86_64/scan_vector.h"

size_t scan_variants(struct scan_variant variants[MOST_SCAN_VARIANTS]) {
    size_t count = 0;
    bool is_amd = cpu_is_amd();
    variants[count++] = (struct scan_variant){"portable", scan_portable};
    if (cpu_has_avx2())
        variants[count++] =
            (struct scan_variant){"avx2", is_amd ? scan_avx2_on_amd : scan_avx2_on_others};
    if (cpu_has_fast_avx512())
        variants[count++] =
            (struct scan_variant){"avx512", is_amd ? scan_avx512_on_amd : scan_avx512_on_others};
    return count;
}
