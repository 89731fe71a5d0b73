#include "proc/reader.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "os/file.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "proc/new_mappings.h"

enum { NOT_OPENED = -1, UNAVAILABLE = -2 };

static size_t whole_pages(long result) {
    return result > 0 ? align_down(result, PAGE_BYTES) : 0;
}

long reader_copy_by_system_call(int thread_id, void *buffer, uintptr_t address, size_t length) {
    struct iovec to = {buffer, length}, from = {(void *)address, length};
    return os_call(SYS_process_vm_readv, thread_id, (long)&to, 1, (long)&from, 1);
}

size_t reader_copy_shared(struct reader *reader, void *buffer, uintptr_t address, size_t length) {
    if (reader->route != READER_SYSTEM_CALL) return 0;
    return whole_pages(reader_copy_by_system_call(reader->thread_id, buffer, address, length));
}

/* The kernel pins the remote side of a copy, and it gives a process its own copy of any page that
 * is pinned. So here the buffer is the remote side, and the source is read as any call's argument
 * is. */
size_t reader_copy_plain(struct reader *reader, void *buffer, uintptr_t address, size_t length) {
    long copied = 0;
    if (reader->route == READER_SYSTEM_CALL &&
        new_mappings_begin_read((struct span){address, address + length})) {
        struct iovec from = {(void *)address, length}, to = {buffer, length};
        copied = os_call(SYS_process_vm_writev, reader->thread_id, (long)&from, 1, (long)&to, 1);
        new_mappings_end_read();
    }
    return whole_pages(copied) > 0 ? whole_pages(copied)
                                   : reader_copy_shared(reader, buffer, address, length);
}

static size_t copy_through_proc(struct reader *reader, void *buffer, uintptr_t address,
                                size_t length) {
    if (reader->proc_mem == NOT_OPENED) {
        int descriptor = file_open("/proc/thread-self/mem");
        reader->proc_mem = descriptor >= 0 ? descriptor : UNAVAILABLE;
    }
    if (reader->proc_mem < 0) return 0;
    return whole_pages(
        os_call(SYS_pread64, reader->proc_mem, (long)buffer, (long)length, (long)address));
}

/* rt_sigprocmask reads its mask before it rejects the operation, so EINVAL means readable. */
bool reader_can_read(uintptr_t page) {
    const long no_such_operation = -1;
    return os_call(SYS_rt_sigprocmask, no_such_operation, (long)page, 0, sizeof(uint64_t)) ==
           -EINVAL;
}

static size_t copy_in_place(void *buffer, uintptr_t address, size_t length) {
    size_t readable = 0;
    while (readable < length && reader_can_read(address + readable)) readable += PAGE_BYTES;
    memcpy(buffer, (const void *)address, readable);
    return readable;
}

size_t reader_copy_through_pipe(struct reader *reader, void *buffer, uintptr_t address,
                                size_t length) {
    if (reader->pipe[0] < 0 && os_call(SYS_pipe2, (long)reader->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    long written = os_call(SYS_write, reader->pipe[1], (long)address, (long)length);
    if (written <= 0) return 0;
    return whole_pages(os_call(SYS_read, reader->pipe[0], (long)buffer, written));
}

static size_t copy_by_route(struct reader *reader, void *buffer, uintptr_t address, size_t length) {
    switch (reader->route) {
    case READER_PROC_MEM:
        return copy_through_proc(reader, buffer, address, length);
    case READER_IN_PLACE:
        return copy_in_place(buffer, address, length);
    case READER_PIPE:
        return reader_copy_through_pipe(reader, buffer, address, length);
    default:
        return reader_copy_shared(reader, buffer, address, length);
    }
}

size_t reader_copy(struct reader *reader, void *buffer, uintptr_t address, size_t length) {
    size_t copied = copy_by_route(reader, buffer, address, length);
    if (copied > 0 || reader->route == READER_PROC_MEM) return copied;
    return copy_through_proc(reader, buffer, address, PAGE_BYTES);
}

bool reader_reads_protected_pages(void) {
    long page = os_call(SYS_mmap, 0, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page < 0) return false;
    char byte;
    int proc_mem = file_open("/proc/thread-self/mem");
    bool reads = proc_mem >= 0 && os_call(SYS_pread64, proc_mem, (long)&byte, 1, page) == 1;
    file_close(proc_mem);
    memory_unmap(page, PAGE_BYTES);
    return reads;
}

void reader_open(struct reader *reader, bool is_alone) {
    *reader = (struct reader){
        .thread_id = os_thread_id(), .proc_mem = NOT_OPENED, .pipe = {NOT_OPENED, NOT_OPENED}};
    new_mappings_forget();
    char copy[LARGEST_PAGE_BYTES];
    uintptr_t code = align_down((uintptr_t)&reader_open, PAGE_BYTES);
    for (reader->route = READER_SYSTEM_CALL; reader->route <= READER_PIPE; reader->route++) {
        if (reader->route == READER_IN_PLACE && !is_alone) continue;
        if (copy_by_route(reader, copy, code, PAGE_BYTES) == PAGE_BYTES) return;
    }
    reader->route = READER_NONE;
}

void reader_close(struct reader *reader) {
    file_close(reader->proc_mem);
    file_close(reader->pipe[0]);
    file_close(reader->pipe[1]);
}
