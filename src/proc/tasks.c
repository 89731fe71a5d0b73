#include "proc/tasks.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "os/file.h"
#include "os/syscall.h"

bool tasks_list(task_visitor *visit, void *context) {
    int folder = file_open("/proc/self/task");
    if (folder < 0) return false;
    _Alignas(struct dirent64) char entries[8 * KIB];
    long length;
    while ((length = os_call(SYS_getdents64, folder, (long)entries, sizeof entries)) > 0) {
        for (long position = 0; position < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + position);
            const char *name = entry->d_name;
            uint64_t thread_id;
            if (parse_number(&name, 10, &thread_id)) visit((int)thread_id, context);
            position += entry->d_reclen;
        }
    }
    file_close(folder);
    return length == 0;
}

/* A /proc from outside our PID namespace numbers the threads differently, and is of no use. */
size_t tasks_count(void) {
    uint64_t count = 0, process_id = 0;
    if (file_read_field("/proc/thread-self/status", "Tgid:", &process_id) &&
        process_id == (uint64_t)os_process_id())
        file_read_field("/proc/thread-self/status", "Threads:", &count);
    return count;
}

/* The folder has a link for each thread, and two of its own. */
size_t tasks_count_quickly(void) {
    struct stat folder = {0};
    os_call(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/task", (long)&folder, 0);
    return folder.st_nlink - smaller(folder.st_nlink, 2);
}

static uint64_t time_kept_waiting_ns(const char *path) {
    char text[96];
    const char *cursor = text;
    uint64_t running = 0, waiting = 0;
    if (file_read_start(path, text, sizeof text) && parse_number(&cursor, 10, &running))
        parse_number(&cursor, 10, &waiting);
    return waiting;
}

struct task_waits tasks_waits(void) {
    return (struct task_waits){time_kept_waiting_ns("/proc/self/schedstat"),
                               time_kept_waiting_ns("/proc/thread-self/schedstat")};
}

static bool read_task_file(int thread_id, const char *name, char *text, size_t capacity) {
    char digits[12] = "", path[64], *first = digits + sizeof digits - 1;
    do *--first = (char)('0' + thread_id % 10);
    while ((thread_id /= 10) != 0);
    stpcpy(stpcpy(stpcpy(path, "/proc/self/task/"), first), name);
    return file_read_start(path, text, capacity);
}

enum task_state task_state(int thread_id) {
    enum { FIELDS_FROM_STATE_TO_FLAGS = 6, IO_WORKER = 0x10, USER_WORKER = 0x4000 };
    if (os_call(SYS_tgkill, os_process_id(), thread_id, 0) == -ESRCH) return TASK_GONE;
    char text[256];
    /* The state follows the thread's name, which is in brackets and may hold anything. */
    const char *field =
        read_task_file(thread_id, "/stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (field == NULL || strlen(field) < strlen(") S")) return TASK_ALIVE;
    if (field[2] == 'Z' && thread_id == os_process_id()) return TASK_INERT;
    for (int skipped = 0; field != NULL && skipped <= FIELDS_FROM_STATE_TO_FLAGS; skipped++)
        field = strchr(field + 1, ' ');
    uint64_t flags = 0;
    return field != NULL && parse_number(&field, 10, &flags) && (flags & (IO_WORKER | USER_WORKER))
               ? TASK_INERT
               : TASK_ALIVE;
}

static bool set_has(const char *status, const char *label, int signal_number) {
    const char *field = strstr(status, label);
    uint64_t set = 0;
    if (field == NULL) return false;
    field += strlen(label);
    return parse_number(&field, 16, &set) && (set >> (signal_number - 1) & 1);
}

bool task_is_holding_back(int thread_id, int signal_number) {
    char status[4 * KIB];
    return read_task_file(thread_id, "/status", status, sizeof status) &&
           set_has(status, "\nSigBlk:", signal_number) &&
           set_has(status, "\nSigPnd:", signal_number);
}

bool task_is_runnable(int thread_id) {
    char status[256];
    return read_task_file(thread_id, "/status", status, sizeof status) &&
           strstr(status, "\nState:\tR") != NULL;
}

uint64_t task_run_time_ns(int thread_id) {
    char text[96];
    const char *cursor = text;
    uint64_t running = 0;
    if (read_task_file(thread_id, "/schedstat", text, sizeof text))
        parse_number(&cursor, 10, &running);
    return running;
}

static atomic_bool may_share_memory;

/* While a vfork child runs, its parent's thread can neither sweep nor be stopped. */
void tasks_note_clone(uint64_t flags) {
    if ((flags & CLONE_VM) && !(flags & (CLONE_THREAD | CLONE_VFORK))) may_share_memory = true;
}

bool tasks_may_share_memory(void) {
    return may_share_memory;
}

static uintptr_t robust_list_of(int thread_id) {
    uintptr_t head = 0, length = 0;
    os_call(SYS_get_robust_list, thread_id, (long)&head, (long)&length);
    return head;
}

/* The descriptor holds the robust futex list, whose address the kernel will tell us. */
uintptr_t task_descriptor(int thread_id) {
    uintptr_t theirs = robust_list_of(thread_id), ours = robust_list_of(0);
    return theirs != 0 && ours != 0 ? theirs - ours + pthread_self() : 0;
}
