#include "stop/lost_argument.h"

#include <linux/futex.h>
#include <stdio.h>
#include <time.h>

#include "os/memory.h"
#include "os/thread_state.h"

/* NULL unless the word points to a stream. */
static const FILE *stream_at(uintptr_t word) {
    const unsigned magic = 0xfbad;
    const FILE *stream = (const FILE *)word;
    if (word < PAGE_BYTES || word % _Alignof(FILE) != 0 ||
        memory_would_fault(align_down(word, PAGE_BYTES)) ||
        memory_would_fault(align_down(word + sizeof(FILE) - 1, PAGE_BYTES)))
        return NULL;
    return (unsigned)stream->_flags >> 16 == magic ? stream : NULL;
}

static const FILE *stream_if_buffering(uintptr_t word, uintptr_t data) {
    const FILE *stream = stream_at(word);
    if (stream == NULL) return NULL;
    struct span buffer = {(uintptr_t)stream->_IO_buf_base, (uintptr_t)stream->_IO_buf_end};
    return span_holds(buffer, data) ? stream : NULL;
}

/* fread, __fread_chk and fwrite move long data without the stream's buffer. */
static const FILE *stream_moving_directly(const uintptr_t *saved, uintptr_t data) {
    if (data < saved[0]) return NULL;
    if (saved[4] != 0) return data - saved[0] < saved[2] * saved[3] ? stream_at(saved[4]) : NULL;
    return data - saved[0] < saved[1] * saved[2] ? stream_at(saved[3]) : NULL;
}

/* The thread entered stdio through a stub of ours, which saved the stream among the arguments. The
 * place of the call's data shows whether it is that stream's. */
static const FILE *stream_for(uintptr_t data) {
    const uintptr_t *saved = this_thread.saved_registers.arguments;
    const FILE *const standard[] = {stdin, stdout, stderr}, *found = NULL;
    const FILE *unbuffered = stream_moving_directly(saved, data);
    for (size_t i = 0; i < ARGUMENT_REGISTERS && found == NULL; i++)
        found = stream_if_buffering(saved[i], data);
    for (size_t i = 0; i < COUNT_OF(standard) && found == NULL; i++)
        found = stream_if_buffering((uintptr_t)standard[i], data);
    if (found == NULL) return unbuffered;
    /* The program may be writing one stream's buffer to another. */
    return unbuffered == NULL || unbuffered == found ? found : NULL;
}

/* A wait on it ends at once with EAGAIN, so libc looks at its own word and waits again. */
static const uint32_t *word_other_than(uint32_t expected) {
    static const uint32_t words[] = {0, 1};
    return &words[expected == 0];
}

bool lost_argument_infer(long number, const long arguments[SYSCALL_ARGUMENTS], bool is_libcs,
                         long *first) {
    *first = 0;
    /* A poll of no descriptors ignores its array. */
    if (number == SYS_ppoll) return arguments[1] == 0;
    if (!is_libcs) return false;
    if (number == SYS_clock_nanosleep) {
        *first = CLOCK_REALTIME; /* As for all of libc's own sleeps. */
        return !(arguments[1] & TIMER_ABSTIME);
    }
    if (number == SYS_futex) {
        *first = (long)word_other_than(arguments[2]);
        /* Its deadline is absolute, so waiting again takes no longer. */
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    }
    const FILE *stream =
        number == SYS_read || number == SYS_write ? stream_for(arguments[1]) : NULL;
    if (stream != NULL) *first = stream->_fileno;
    return stream != NULL;
}
