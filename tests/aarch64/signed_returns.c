/* A free and a use, each under three frames whose return addresses are signed with one key, or with
 * none as the control. The tests look for comments that start with "at:". */
#include <sys/auxv.h>

#include "preload/support.h"

static char *volatile stale_buffer;

/* The frame record has the return address as it was stored, with any signature. */
#define IS_RETURN_SIGNED()                                                                         \
    (((void *volatile *)__builtin_frame_address(0))[1] != __builtin_return_address(0))

/* A signature has as few as three bits, and they may all be zero. */
static int signed_returns;

static NOINLINE void free_or_use(bool frees) {
    if (frees)
        free(stale_buffer = malloc(MIB)); /* at: free */
    else
        stale_buffer[5000] = 1; /* at: use */
}

#define NESTED_CALLS(name, protection)                                                             \
    static NOINLINE __attribute__((target("branch-protection=" protection))) void name(            \
        int depth, void (*action)(bool), bool frees) {                                             \
        signed_returns += IS_RETURN_SIGNED();                                                      \
        depth > 1 ? name(depth - 1, action, frees) : action(frees);                                \
    }

/* NOLINTBEGIN(misc-no-recursion) */
NESTED_CALLS(with_key_a, "bti+pac-ret")       /* at: key_a */
NESTED_CALLS(with_key_b, "bti+pac-ret+b-key") /* at: key_b */
NESTED_CALLS(with_no_key, "bti")              /* at: no_key */
/* NOLINTEND(misc-no-recursion) */

static void do_nothing(bool frees) {
    (void)frees;
}

static NOINLINE void crash_under(void (*nest)(int, void (*)(bool), bool), bool signs) {
    if (signs && !(getauxval(AT_HWCAP) & HWCAP_PACA)) skip("the processor signs no pointers");
    nest(100, do_nothing, false);
    CHECK((signed_returns > 0) == signs);
    for (volatile int turn = 0; turn < 2; turn++) nest(3, free_or_use, turn == 0); /* at: outer */
}

SCENARIO(key_a) {
    crash_under(with_key_a, true);
}

SCENARIO(key_b) {
    crash_under(with_key_b, true);
}

SCENARIO(no_key) {
    crash_under(with_no_key, false);
}
