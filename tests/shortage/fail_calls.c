/* usage: fail_calls starting|working KINDS once|onward N PRELOAD PROGRAM [ARGUMENT...]
 *
 * Counts the calls of some kinds, such as "mmap+clone", that all threads make in one phase of the
 * workload. Fails the Nth, and with "onward" the rest of that phase's; N = 0 only counts. Exits as
 * the program did, or with 128 plus its signal. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "marker.h"
#include "tracer.h"

static const struct {
    const char *name;
    uint64_t number;
    int error;
} kinds[] = {
    {"mmap", SYS_mmap, ENOMEM},         {"madvise", SYS_madvise, ENOMEM},
    {"mprotect", SYS_mprotect, ENOMEM}, {"clone", SYS_clone, EAGAIN},
    {"clone", SYS_clone3, EAGAIN},
};

static const char *chosen_kinds;
static enum phase phase = PHASE_STARTING, chosen_phase;
static bool onward;
static unsigned long nth, seen, failed;

/* 0 if the call is not of a chosen kind. */
static int error_for(uint64_t number) {
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (kinds[i].number == number && strstr(chosen_kinds, kinds[i].name) != NULL)
            return kinds[i].error;
    return 0;
}

static int verdict(const struct call *call) {
    if (call->number == MARKER_CALL && call->arguments[0] == MARKER_KEY) phase = call->arguments[1];
    int error = error_for(call->number);
    if (error == 0 || phase != chosen_phase) return 0;
    if (phase == PHASE_STARTING && is_from_loader(call)) return 0;
    seen++;
    if (nth == 0 || seen < nth || (seen > nth && !onward)) return 0;
    failed++;
    return error;
}

int main(int count, char **words) {
    if (count < 7) errx(2, "too few arguments");
    chosen_phase = strcmp(words[1], "starting") == 0 ? PHASE_STARTING : PHASE_WORKING;
    chosen_kinds = words[2];
    onward = strcmp(words[3], "onward") == 0;
    nth = strtoul(words[4], NULL, 10);
    int status = trace(words + 6, words[5], verdict);
    printf("seen=%lu failed=%lu\n", seen, failed);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
