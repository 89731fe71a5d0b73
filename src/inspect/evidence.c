#include "inspect/evidence.h"

#include <string.h>

static void add_clue(struct evidence *evidence, enum clue_kind kind, uintptr_t source,
                     uintptr_t value) {
    struct clue clue = {kind, source, .target = heap_offset_in(value)};
    if (is_poisoned(clue.target)) clue.block = poison_history_find(clue.target).block;
    if (clue.target < heap_size() || is_poisoned(clue.target))
        evidence->clues[evidence->clue_count++] = clue;
}

static void collect_clues(struct evidence *evidence, const struct fault *fault) {
    if (fault->has_address) add_clue(evidence, CLUE_FAULT_ADDRESS, 0, fault->address);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        add_clue(evidence, CLUE_REGISTER, i, fault->registers.values[i]);
    uintptr_t word = align_down(fault->registers.values[STACK_REGISTER], sizeof word);
    word -= RED_ZONE_BYTES;
    for (size_t left = RED_ZONE_BYTES + STACK_TOP_BYTES; left > 0; left -= sizeof word) {
        add_clue(evidence, CLUE_STACK, word, subject_word((const void *)word));
        word += sizeof word;
    }
}

static void match_clues(struct block_extent block, void *context) {
    struct evidence *evidence = context;
    for (size_t i = 0; i < evidence->clue_count; i++)
        if (block_holds(block, evidence->clues[i].target)) evidence->clues[i].block = block;
}

static struct suspect *suspect_holding(struct evidence *evidence, heap_offset target) {
    for (size_t i = 0; i < evidence->suspect_count; i++)
        if (block_holds(evidence->suspects[i].block, target)) return &evidence->suspects[i];
    return NULL;
}

static void choose_suspects(struct evidence *evidence) {
    for (size_t i = 0; i < evidence->clue_count; i++) {
        const struct clue *clue = &evidence->clues[i];
        if (clue->block.span == 0 || suspect_holding(evidence, clue->target) != NULL) continue;
        if (evidence->suspect_count < MOST_SUSPECTS)
            evidence->suspects[evidence->suspect_count++].block = clue->block;
        else
            evidence->has_more_suspects = true;
    }
}

struct holder_search {
    struct evidence *evidence;
    const struct fault *fault;
    struct pointer_location place;
};

/* Below the stack pointer are finished calls, and any handler's copies of the registers. */
static bool is_left_over(const struct holder_search *search, uintptr_t location) {
    const struct thread_memory *thread = &search->place.thread;
    if (search->place.kind != LOCATION_THREAD || thread->thread_id != search->fault->thread_id)
        return false;
    return thread->part == THREAD_SAVED_REGISTERS ||
           (thread->part == THREAD_STACK &&
            location < search->fault->registers.values[STACK_REGISTER] - RED_ZONE_BYTES);
}

static void note_holder(uintptr_t location, heap_offset target, void *context) {
    struct holder_search *search = context;
    struct suspect *suspect = suspect_holding(search->evidence, target);
    if (suspect == NULL) return;
    pointer_location_find(&search->place, location);
    if (is_left_over(search, location)) return;
    suspect->start_is_held |= target == suspect->block.start;
    uint64_t identity = pointer_location_identity(&search->place, location);
    for (size_t i = 0; i < MOST_HOLDERS_OF_A_KIND; i++) {
        struct holder *holder = &suspect->holders[search->place.kind][i];
        if (holder->pointers == 0) *holder = (struct holder){identity, location, target, 0};
        if (holder->identity != identity) continue;
        holder->pointers++;
        return;
    }
    suspect->other_pointers++;
}

void evidence_gather(struct evidence *evidence, const struct fault *fault, uint64_t deadline) {
    memset(evidence, 0, sizeof *evidence);
    collect_clues(evidence, fault);
    if (evidence->clue_count > 0) blocks_visit_freed(match_clues, evidence);
    choose_suspects(evidence);
    if (evidence->suspect_count == 0) return;
    struct holder_search search = {evidence, .fault = fault};
    evidence->found_every_holder = pointers_visit(note_holder, &search, deadline);
}
