/* keep|drop: a thread spins with the only pointer to a different freed block in each place that a
 * scenario names. Prints how many blocks were reissued, and how many there are. With "drop" the
 * registers hold zeros: the control. */
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "preload/support.h"

enum { GENERAL_REGISTERS = 31, VECTOR_REGISTERS = 32, LONGEST_SVE_BYTES = 256 };
enum { MOST_BLOCKS = GENERAL_REGISTERS + 2 * VECTOR_REGISTERS, BLOCK_BYTES = 7000, ATTEMPTS = 400 };

static hidden blocks[MOST_BLOCKS], held[MOST_BLOCKS];
static atomic_int is_holding;

typedef void spinner(const hidden *values, atomic_int *flag);
spinner spin_with_every_register, spin_with_last_sve_lanes;
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".macro for_vectors action\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,"
        "30,31\n"
        "\\action \\n\n"
        ".endr; .endm\n"

        ".macro reveal_both_halves n; ldr q\\n, [x0], #16; mvn v\\n\\().16b, v\\n\\().16b; .endm\n"
        "spin_with_every_register: bti c; for_vectors reveal_both_halves\n"
        ".irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "ldr x\\n, [x0], #8; mvn x\\n, x\\n\n"
        ".endr\n"
        /* The last two wait on the stack, while their registers set the flag. */
        "sub sp, sp, #32; str x1, [sp, #16]; ldp x0, x1, [x0]; mvn x0, x0; mvn x1, x1\n"
        "stp x0, x1, [sp]; ldr x1, [sp, #16]; mov w0, #1; stlr w0, [x1]\n"
        "ldp x0, x1, [sp]; stp xzr, xzr, [sp]\n"
        "1: yield; b 1b\n"

        ".arch_extension sve\n"
        ".macro reveal_last_lane n\n"
        "ldr x2, [x0], #8; mvn x2, x2; mov z\\n\\().d, #0; insr z\\n\\().d, x2\n"
        "rev z\\n\\().d, z\\n\\().d\n"
        ".endm\n"
        "spin_with_last_sve_lanes: bti c; for_vectors reveal_last_lane\n"
        "mov w2, #1; stlr w2, [x1]\n"
        "1: yield; b 1b\n"
        ".arch_extension nosve\n"
        ".popsection\n");

static NOINLINE hidden new_block(void) {
    return HIDE(malloc(BLOCK_BYTES));
}

static NOINLINE void free_block(hidden address) {
    free(REVEAL(address));
}

static void *run(void *spin) {
    scrub();
    ((spinner *)spin)(held, &is_holding);
    return NULL;
}

static void hold_and_report(spinner *spin, int count) {
    for (int i = 0; i < count; i++) {
        blocks[i] = new_block();
        held[i] = strcmp(arguments[0], "keep") == 0 ? blocks[i] : HIDE(NULL);
        keep_slab_of(BLOCK_BYTES);
    }
    scrub();
    start_thread(run, spin);
    while (!is_holding) usleep(1000);
    for (int i = 0; i < count; i++) free_block(blocks[i]);
    scrub();
    CHECK(sweep() == 0 && sweep() == 0);
    int reissued = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        hidden next = new_block();
        for (int i = 0; i < count; i++) reissued += next == blocks[i];
    }
    printf("%d %d\n", reissued, count);
}

/* x0 to x30, and both halves of v0 to v31. */
SCENARIO(every_register) {
    hold_and_report(spin_with_every_register, MOST_BLOCKS);
}

static void hold_in_sve_registers(int bytes) {
    if (!(getauxval(AT_HWCAP) & HWCAP_SVE)) skip("the processor has no SVE");
    CHECK(prctl(PR_SVE_SET_VL, bytes, 0, 0, 0) > 0);
    hold_and_report(spin_with_last_sve_lanes, VECTOR_REGISTERS);
}

SCENARIO(short_sve_registers) {
    hold_in_sve_registers(32);
}

/* From 128 bytes on they do not fit in a ucontext_t, and the signal's frame is extended. */
SCENARIO(longest_sve_registers) {
    hold_in_sve_registers(LONGEST_SVE_BYTES);
}
