/* The input is a system call, then a program. */
#include "os/filter.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct seccomp_data call;
    if (size < sizeof call + sizeof(struct sock_filter)) return 0;
    memcpy(&call, data, sizeof call);
    size_t length = (size - sizeof call) / sizeof(struct sock_filter);
    struct sock_filter *program = malloc(length * sizeof *program);
    CHECK(program != NULL);
    memcpy(program, data + sizeof call, length * sizeof *program);

    uint32_t verdict = filter_run(program, length, &call);
    /* Any verdict but death comes from one of the program's own returns. */
    bool explained = verdict == SECCOMP_RET_KILL_PROCESS;
    for (const struct sock_filter *step = program; step < program + length; step++)
        explained |= BPF_CLASS(step->code) == BPF_RET &&
                     (BPF_RVAL(step->code) == BPF_A || step->k == verdict);
    CHECK(explained);
    free(program);
    return 0;
}
