/* Build a heap, then replace its blocks at random until about FREED_MIB have been freed.
 *
 *   scaling HEAP_MIB FREED_MIB THREADS
 *
 * Prints a sum of what the blocks held, and on stderr `cpu_ns_per_kib N` for the second phase.
 */
#include "blocks.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const struct sizes SIZES = {.smallest = 128, .doublings = 5};
enum { MEAN_SIZE = 1190 };

static pthread_barrier_t phase_end;
static double phase_end_cpu_ns[2];

/* No thread goes on, or exits, before the clock is read. */
static void end_phase(int phase) {
    if (pthread_barrier_wait(&phase_end) != 0) {
        struct timespec time;
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
        phase_end_cpu_ns[phase] = (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
    }
    pthread_barrier_wait(&phase_end);
}

static void *work(void *lane) {
    fill_slots(lane);
    end_phase(0);
    replace_at_random(lane);
    end_phase(1);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4) errx(EXIT_FAILURE, "usage: HEAP_MIB FREED_MIB THREADS");
    size_t slots = parse_count(argv[1]) * MIB / MEAN_SIZE;
    size_t steps = parse_count(argv[2]) * MIB / MEAN_SIZE;
    size_t threads = parse_count(argv[3]);
    struct lane *lanes = new_lanes(threads, SIZES, slots, steps);
    pthread_barrier_init(&phase_end, NULL, (unsigned)threads);
    run_lanes(lanes, threads, work);

    /* The heap is left standing: taking it down would be a third phase in the mean RSS. */
    uint64_t sum = 0;
    uint64_t freed_bytes = 0;
    for (size_t i = 0; i < threads; i++) {
        sum += lanes[i].sum;
        freed_bytes += lanes[i].freed_bytes;
    }
    double cpu_ns = phase_end_cpu_ns[1] - phase_end_cpu_ns[0];
    fprintf(stderr, "cpu_ns_per_kib %.1f\n", cpu_ns * KIB / (double)freed_bytes);
    printf("%" PRIu64 "\n", sum);
    return 0;
}
