#include "inspect/evidence.h"

#include <string.h>

#include "inspect/trace_report.h"

/* The kernel maps nothing this low, so a fault there is through a null pointer. */
#define NULL_PAGES_BYTES (64 * KIB)
enum { MOST_STACK_CLUES = 3 };

static void say(const char *sentence) {
    struct text line;
    report_begin(&line, sentence);
    report_send(&line);
}

static void add_signal(struct text *line, int number) {
    const char *name = sigabbrev_np(number);
    text_add(line, name != NULL ? "SIG" : "signal ");
    name != NULL ? text_add(line, name) : text_add_decimal(line, (unsigned)number);
}

void fault_report(const struct fault *fault) {
    struct text line;
    report_begin(&line, "crash in process ");
    text_add_decimal(&line, (unsigned)subject_process_id());
    text_add(&line, ", thread ");
    text_add_decimal(&line, (unsigned)fault->thread_id);
    text_add(&line, ": ");
    add_signal(&line, fault->signal_number);
    if (fault->was_sent) text_add(&line, ", sent by a call such as abort or kill");
    if (fault->has_address) {
        text_add(&line, " at address ");
        text_add_hex(&line, fault->address);
    }
    if (fault->final_signal != 0) {
        text_add(&line, "; the program's handler caught it and raised ");
        add_signal(&line, fault->final_signal);
    }
    report_send(&line);
    trace_report_frames("the thread was at:", fault->backtrace.frames, BACKTRACE_FRAMES);
}

static bool is_through_null(const struct fault *fault) {
    return fault->has_address && fault->address < NULL_PAGES_BYTES;
}

static bool is_live(heap_offset offset) {
    return blocks_live_around(offset).start != NO_OFFSET;
}

static bool has_pointer_to_start(const struct evidence *evidence) {
    const struct suspect *suspect = evidence->suspects;
    for (size_t i = 0; i < evidence->clue_count; i++)
        if (evidence->clues[i].kind != CLUE_FAULT_ADDRESS &&
            evidence->clues[i].target == suspect->block.start)
            return true;
    return suspect->start_is_held;
}

static bool is_held_outside_threads(const struct suspect *suspect) {
    for (size_t kind = 0; kind < LOCATION_KINDS; kind++)
        if (kind != LOCATION_THREAD && suspect->holders[kind][0].pointers > 0) return true;
    return false;
}

/* A loop that runs off a live block can end in a sealed one too. Its cursor is then the only
 * pointer there, and is at the block's start only if the fault is. */
static bool may_be_overrun(const struct evidence *evidence, heap_offset target) {
    struct block_extent block = evidence->suspects->block;
    bool follows_live = is_live(block.start - 1);
    if (has_pointer_to_start(evidence)) return target == block.start && follows_live;
    return follows_live || is_live(block.start + block.span) ||
           !is_held_outside_threads(evidence->suspects);
}

static const char *verdict_for(const struct evidence *evidence, const struct fault *fault) {
    const struct clue *best = evidence->clues;
    while (best->block.span == 0) best++;
    if (best->kind == CLUE_FAULT_ADDRESS && is_poisoned(best->target))
        return "use after free: the fault's address comes from a poisoned pointer";
    if (best->kind == CLUE_REGISTER && is_poisoned(best->target))
        return "possible use after free: a register holds a poisoned pointer, which does not prove "
               "that it was used";
    if (best->kind == CLUE_FAULT_ADDRESS)
        return may_be_overrun(evidence, best->target)
                   ? "use after free, or an overrun of other memory: the fault's address is in a "
                     "freed block"
                   : "use after free: the fault's address is in a freed block";
    if (best->kind == CLUE_STACK)
        return "possible use after free, on weak evidence: the top of the stack points into a "
               "freed block, but finished calls leave such values behind";
    return is_through_null(fault) && !description.keeps_contents
               ? "possible use after free: a register points into a freed block, whose zeros "
                 "could have been the null pointer"
               : "possible use after free: a register points into a freed block, which does not "
                 "prove that it was used";
}

static void add_byte(struct text *line, heap_offset target, struct block_extent block) {
    text_add(line, " points to byte ");
    text_add_decimal(line, target - block.start);
}

static void report_clue(const struct clue *clue, const struct fault *fault) {
    uintptr_t top = fault->registers.values[STACK_REGISTER];
    struct text line;
    report_begin(&line, clue->kind == CLUE_FAULT_ADDRESS ? "  the fault's address"
                        : clue->kind == CLUE_REGISTER    ? "  register "
                                                         : "  the word at ");
    if (clue->kind == CLUE_REGISTER) text_add(&line, register_name(clue->source));
    if (clue->kind == CLUE_STACK) {
        text_add(&line, register_name(STACK_REGISTER));
        text_add(&line, clue->source < top ? "-" : "+");
        text_add_decimal(&line, larger(clue->source, top) - smaller(clue->source, top));
    }
    add_byte(&line, clue->target, clue->block);
    report_send(&line);
}

static void report_holder(const struct holder *holder, struct block_extent block) {
    struct pointer_location place = {0};
    struct text line;
    pointer_location_find(&place, holder->first_location);
    report_begin(&line, "  held by ");
    text_add_count(&line, holder->pointers, "pointer");
    text_add(&line, " in ");
    pointer_location_describe(&place, holder->first_location, &line);
    report_send(&line);
    report_begin(&line, "    ");
    pointer_location_locate(&place, holder->first_location, &line);
    add_byte(&line, holder->first_target, block);
    report_send(&line);
    trace_report("the block that holds the pointer was allocated at:", place.allocated);
}

static void report_holders(const struct suspect *suspect, bool found_all) {
    bool any = false;
    for (size_t kind = 0; kind < LOCATION_KINDS; kind++) {
        const struct holder *holders = suspect->holders[kind];
        for (size_t i = 0; i < MOST_HOLDERS_OF_A_KIND && holders[i].pointers > 0; i++) {
            report_holder(&holders[i], suspect->block);
            any = true;
        }
    }
    if (suspect->other_pointers > 0) {
        struct text line;
        report_begin(&line, "  held by ");
        text_add_count(&line, suspect->other_pointers, "pointer");
        text_add(&line, " in other places");
        report_send(&line);
    }
    if (!found_all)
        say("  not all memory was searched, so other pointers to it may exist");
    else if (!any)
        say("  no pointer to it was found in memory");
}

static void report_block(struct block_extent block) {
    struct text line;
    uintptr_t address = heap.base + block.start;
    if (block.bytes == 0) {
        report_begin(&line, "a freed block that is not remembered, at or near ");
    } else {
        report_begin(&line, "the freed ");
        text_add_decimal(&line, block.bytes);
        text_add(&line, "-byte block at ");
    }
    if (is_poisoned(block.start)) {
        text_add_hex(&line, address - POISON_DISTANCE);
        text_add(&line, ", poisoned as ");
    }
    text_add_hex(&line, address);
    text_add(&line, ":");
    report_send(&line);
}

static void report_origin(struct origin origin) {
    trace_report_origin(origin);
    if (origin.allocated == NO_TRACE)
        say(origins_are_sampled()
                ? "  its origin is not in the sample; origins=1 records every block's"
                : "  its origin was not recorded; origins=1 records every block's");
}

static void report_poisoned_origin(heap_offset target) {
    struct poisoned_target past = poison_history_find(target);
    if (past.has_namesakes)
        say("  pointers to an earlier block at this address were poisoned too, and look the same");
    if (past.block.bytes != 0) report_origin(past.origin);
}

static void report_suspect(const struct suspect *suspect, const struct evidence *evidence,
                           const struct fault *fault) {
    heap_offset first_target = NO_OFFSET;
    report_block(suspect->block);
    for (size_t i = 0, on_stack = 0; i < evidence->clue_count; i++) {
        const struct clue *clue = &evidence->clues[i];
        if (!block_holds(suspect->block, clue->target)) continue;
        if (first_target == NO_OFFSET) first_target = clue->target;
        if (clue->kind != CLUE_STACK || on_stack++ < MOST_STACK_CLUES) report_clue(clue, fault);
    }
    report_holders(suspect, evidence->found_every_holder);
    if (is_poisoned(first_target))
        report_poisoned_origin(first_target);
    else
        report_origin(origins_of(suspect->block.start));
}

/* The heap has no record of a block that has left the quarantine. */
static void report_stray_address(const struct evidence *evidence) {
    const struct clue *first = evidence->clues;
    if (evidence->clue_count == 0 || first->kind != CLUE_FAULT_ADDRESS || first->block.span != 0)
        return;
    say(is_live(first->target)
            ? "  the fault's address is in a live block"
            : "  the fault's address is in the heap but in no block: an overrun can cause that, "
              "and so can a disguised pointer to a block that was released");
}

bool evidence_report(const struct evidence *evidence, const struct fault *fault) {
    bool has_sign = evidence->suspect_count > 0;
    say(has_sign ? verdict_for(evidence, fault)
                 : "no sign of a use after free: neither the fault's address, a register nor the "
                   "top of the stack points into a freed block");
    report_stray_address(evidence);
    if (!has_sign && is_through_null(fault))
        say("  a null pointer may still have been read from one earlier: minesweeper pins "
            "--core=CORE lists every dangling pointer");
    if (!has_sign && !description.has_slabs)
        say("  with reuse=no, a small block that was freed since the last sweep cannot be seen");
    for (size_t i = 0; i < evidence->suspect_count; i++)
        report_suspect(&evidence->suspects[i], evidence, fault);
    if (evidence->has_more_suspects) say("more freed blocks are pointed to, and are not shown");
    return has_sign;
}
