#include "stop/lost_argument.h"

#include <linux/futex.h>
#include <stdio.h>

#include "base/bits.h"
#include "elf/frame_rules.h"
#include "elf/libc.h"
#include "elf/modules.h"
#include "elf/own_code.h"
#include "elf/unwind.h"
#include "os/memory.h"

/* Three for the cancellable call, then `read` or `write`, then its caller. */
enum { DEEPEST_STREAM_FRAME = 5 };

struct callers {
    uintptr_t data; /* Of a read or a write. */
    bool seeks_stream;
    size_t libc_frames;
    const FILE *stream;
    uintptr_t outermost_in_libc;
    uintptr_t beyond_libc; /* In the function that called libc, if the search got there. */
};

static uintptr_t libc_symbol(const char *name) {
    return (uintptr_t)module_symbol(module_by_soname("libc.so"), name);
}

/* The address of a table of methods follows each FILE. glibc keeps all such tables together. */
#define ALL_METHODS_BYTES (4 * KIB)

/* The magic number alone would pass any word that points to an address with those bits. */
static bool is_stream(uintptr_t word) {
    const unsigned magic = 0xfbad;
    const uintptr_t *methods = (const uintptr_t *)(word + sizeof(FILE));
    return word >= PAGE_BYTES && word % _Alignof(FILE) == 0 &&
           !memory_would_fault(align_down(word, PAGE_BYTES)) &&
           !memory_would_fault(align_down((uintptr_t)methods, PAGE_BYTES)) &&
           (unsigned)((const FILE *)word)->_flags >> 16 == magic &&
           *methods - libc_symbol("_IO_file_jumps") + ALL_METHODS_BYTES < 2 * ALL_METHODS_BYTES;
}

static bool is_buffered_by(const FILE *stream, uintptr_t data) {
    return data >= (uintptr_t)stream->_IO_buf_base && data < (uintptr_t)stream->_IO_buf_end;
}

/* stdio's function that reads or writes still needs the stream afterwards, so it holds that in a
 * register of its own. If it holds two, as after flushing stdout, the buffer must decide. */
static void seek_stream(struct callers *callers, const struct unwound_frame *frame) {
    const FILE *latest = NULL, *buffering = NULL;
    bool holds_several = false;
    for (uint64_t own = frame->own_registers; own != 0; own &= own - 1) {
        const FILE *held = (const FILE *)frame->registers.values[lowest_bit(own)];
        if (held == latest || !is_stream((uintptr_t)held)) continue;
        holds_several |= latest != NULL;
        latest = held;
        if (is_buffered_by(held, callers->data)) buffering = held;
    }
    callers->stream = holds_several ? buffering : latest;
    callers->seeks_stream = latest == NULL;
}

static bool note_caller(const struct unwound_frame *frame, void *context) {
    struct callers *callers = context;
    if (span_holds(libc_span(), frame->address)) {
        callers->outermost_in_libc = frame->address;
        if (++callers->libc_frames <= DEEPEST_STREAM_FRAME && callers->seeks_stream)
            seek_stream(callers, frame);
        return callers->libc_frames <= DEEPEST_STREAM_FRAME;
    }
    if (callers->libc_frames == 0) return span_holds(own_code(), frame->address);
    callers->beyond_libc = frame->address;
    return false;
}

/* A cancellation or an exception leaves its announcement behind, and a later call from near the
 * same depth must not be given that one's argument. */
static bool is_announcer(uintptr_t caller, const struct announced_call *announced) {
    return announced->stack != 0 && span_holds(frame_rules_function(announced->code), caller);
}

static bool entered_libc_by(const char *name, const struct callers *callers) {
    return frame_rules_function(callers->outermost_in_libc).start == libc_symbol(name);
}

/* A wait on it ends at once with EAGAIN, so libc looks at its own word and waits again. */
static const uint32_t *word_other_than(uint32_t expected) {
    static const uint32_t words[] = {0, 1};
    return &words[expected == 0];
}

static bool ignores_first_argument(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    return number == SYS_ppoll && arguments[1] == 0;
}

bool lost_argument_is_worth_seeking(long number, const long arguments[SYSCALL_ARGUMENTS],
                                    uintptr_t code) {
    return span_holds(libc_span(), code) || ignores_first_argument(number, arguments);
}

bool lost_argument_recover(const struct diversion *diversion, struct interrupted_call *call) {
    long number = call->number, *arguments = call->arguments;
    if (ignores_first_argument(number, arguments)) return true;
    struct callers callers = {arguments[1],
                              .seeks_stream = number == SYS_read || number == SYS_write};
    unwind_visit(diversion->stack + MOST_LIBC_STACK_BYTES, note_caller, &callers);
    if (is_announcer(callers.beyond_libc, &diversion->call)) return true;
    if (number == SYS_clock_nanosleep) {
        arguments[0] = CLOCK_REALTIME; /* As for all of libc's own sleeps. */
        return !(arguments[1] & TIMER_ABSTIME) && !entered_libc_by("clock_nanosleep", &callers) &&
               !entered_libc_by("syscall", &callers);
    }
    if (number == SYS_futex) {
        arguments[0] = (long)word_other_than(arguments[2]);
        /* Its deadline is absolute, so waiting again takes no longer. */
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    }
    if (callers.stream != NULL) arguments[0] = callers.stream->_fileno;
    return callers.stream != NULL;
}
