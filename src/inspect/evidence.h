/* What ties a fault to freed blocks, and who else points to those. */
#pragma once

#include "inspect/fault.h"
#include "inspect/pointer_location.h"
#include "inspect/poison_history.h"

/* From the strongest. */
enum clue_kind { CLUE_FAULT_ADDRESS, CLUE_REGISTER, CLUE_STACK };

/* A value at the fault that points into the heap, or is poisoned. */
struct clue {
    enum clue_kind kind;
    uintptr_t source; /* The register's number, or the word's address. */
    heap_offset target;
    struct block_extent block; /* Empty unless it points into a freed block. */
};

/* The pointers in one place. */
struct holder {
    uint64_t identity;
    uintptr_t first_location;
    heap_offset first_target;
    size_t pointers;
};

enum { STACK_TOP_BYTES = 1024, MOST_SUSPECTS = 4, MOST_HOLDERS_OF_A_KIND = 4 };
enum { MOST_CLUES = 1 + REGISTER_COUNT + (RED_ZONE_BYTES + STACK_TOP_BYTES) / sizeof(uintptr_t) };

/* A freed block that a clue points into. */
struct suspect {
    struct block_extent block; /* In the mirror, if the clue is poisoned. */
    struct holder holders[LOCATION_KINDS][MOST_HOLDERS_OF_A_KIND];
    bool start_is_held;
    size_t other_pointers; /* In places for which there was no room. */
};

struct evidence {
    struct clue clues[MOST_CLUES];
    struct suspect suspects[MOST_SUSPECTS]; /* In the order of their first clues. */
    size_t clue_count, suspect_count;
    bool has_more_suspects;
    bool found_every_holder;
};

/* The search for holders ends at the deadline, as in pointers_visit. */
void evidence_gather(struct evidence *evidence, const struct fault *fault, uint64_t deadline);

/* Says what the fault was, and where. */
void fault_report(const struct fault *fault);
/* Gives the verdict, and the evidence for it. Returns whether there is any. */
bool evidence_report(const struct evidence *evidence, const struct fault *fault);
