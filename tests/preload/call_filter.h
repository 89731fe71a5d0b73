/* Builds a seccomp filter from a list of calls. It does not allocate, so a vfork child may. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

enum { END = -1, MOST_FILTER_STEPS = 64 };

/* The list finishes with END. `listed` and `others` are the filter's two answers. */
static inline struct sock_fprog filter_calls(struct sock_filter steps[MOST_FILTER_STEPS],
                                             const int *calls, uint32_t listed, uint32_t others) {
    struct sock_fprog filter = {1, steps};
    steps[0] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (; *calls != END; calls++) {
        steps[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
        steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    return filter;
}
