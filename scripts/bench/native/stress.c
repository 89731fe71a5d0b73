/* Patterns that do nothing but allocate. The work is the same on any number of threads.
 *
 *   stress churn|producer|server|large THREADS
 *
 * Prints a sum of what the blocks held.
 */
#include "blocks.h"

#include <err.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct sizes SMALL = {.smallest = 16, .doublings = 5};
static const struct sizes MIXED = {.smallest = 16, .doublings = 7};
static const struct sizes LARGE = {.smallest = (size_t)64 * KIB, .doublings = 6};

enum { CHURN_SLOTS = 16384, CHURN_STEPS = 8000000 };
enum { LARGE_SLOTS = 64, LARGE_STEPS = 6000 };
enum { SERVER_SLOTS = 32768, SERVER_GENERATIONS = 80, SERVER_STEPS = 40000 };
enum { BATCH_BLOCKS = 1024, QUEUE_BATCHES = 8, PRODUCER_BATCHES = 6000 };

static uint64_t replace(size_t threads, struct sizes sizes, size_t slots, size_t steps) {
    struct lane *lanes = new_lanes(threads, sizes, slots, steps);
    run_lanes(lanes, threads, replace_at_random);
    return finish_lanes(lanes, threads);
}

static uint64_t churn(size_t threads) {
    return replace(threads, SMALL, CHURN_SLOTS, CHURN_STEPS);
}

static uint64_t large(size_t threads) {
    return replace(threads, LARGE, LARGE_SLOTS, LARGE_STEPS);
}

/* Each generation of threads inherits the blocks of the one before. */
static uint64_t server(size_t threads) {
    struct lane *lanes = new_lanes(threads, MIXED, SERVER_SLOTS, SERVER_STEPS);
    for (int generation = 0; generation < SERVER_GENERATIONS; generation++)
        run_lanes(lanes, threads, replace_at_random);
    return finish_lanes(lanes, threads);
}

/* Batches pass through the producer's slots. A lone thread is both ends of its queue. */
struct queue {
    struct lane *producer, *consumer;
    sem_t filled, emptied;
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue;
}

static void *work_queue(void *lane_pointer) {
    struct lane *lane = lane_pointer;
    struct queue *queue = lane->shared;
    size_t batches = queue->producer->steps;
    size_t lag = queue->producer == queue->consumer ? QUEUE_BATCHES - 1 : 0;
    for (size_t turn = 0; turn < batches + lag; turn++) {
        if (lane == queue->producer && turn < batches) {
            struct block **batch = lane->slots + turn % QUEUE_BATCHES * BATCH_BLOCKS;
            wait_for(&queue->emptied);
            for (size_t i = 0; i < BATCH_BLOCKS; i++) batch[i] = new_block(lane);
            sem_post(&queue->filled);
        }
        if (lane == queue->consumer && turn >= lag) {
            size_t first = (turn - lag) % QUEUE_BATCHES * BATCH_BLOCKS;
            wait_for(&queue->filled);
            for (size_t i = 0; i < BATCH_BLOCKS; i++)
                drop_block(lane, &queue->producer->slots[first + i]);
            sem_post(&queue->emptied);
        }
    }
    return NULL;
}

static uint64_t producer(size_t threads) {
    size_t queue_count = (threads + 1) / 2;
    struct lane *lanes = new_lanes(threads, SMALL, threads * QUEUE_BATCHES * BATCH_BLOCKS, 0);
    struct queue *queues = calloc(queue_count, sizeof *queues);
    if (!queues) errx(EXIT_FAILURE, "out of memory");
    for (size_t i = 0; i < queue_count; i++) {
        struct queue *queue = &queues[i];
        queue->producer = &lanes[2 * i];
        queue->consumer = 2 * i + 1 < threads ? queue->producer + 1 : queue->producer;
        queue->producer->shared = queue->consumer->shared = queue;
        queue->producer->steps = PRODUCER_BATCHES / queue_count;
        sem_init(&queue->filled, 0, 0);
        sem_init(&queue->emptied, 0, QUEUE_BATCHES);
    }
    run_lanes(lanes, threads, work_queue);
    free(queues);
    return finish_lanes(lanes, threads);
}

static const struct {
    const char *name;
    uint64_t (*run)(size_t threads);
} PATTERNS[] = {{"churn", churn}, {"producer", producer}, {"server", server}, {"large", large}};

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 3 && i < sizeof PATTERNS / sizeof *PATTERNS; i++) {
        if (strcmp(argv[1], PATTERNS[i].name) != 0) continue;
        printf("%" PRIu64 "\n", PATTERNS[i].run(parse_count(argv[2])));
        return 0;
    }
    errx(EXIT_FAILURE, "usage: churn|producer|server|large THREADS");
}
