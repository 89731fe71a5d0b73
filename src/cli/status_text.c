#include "cli/status.h"

#include <inttypes.h>
#include <string.h>

#include "cli/command.h"

static const char *as_size(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < KIB) return format("%" PRIu64 " B", bytes);
    size_t unit = 0;
    for (; bytes >= MIB; bytes /= KIB) unit++;
    return format("%.1f %s", (double)bytes / KIB, units[unit]);
}

static const char *as_duration(uint64_t nanoseconds) {
    double milliseconds = (double)nanoseconds / 1e6;
    return milliseconds < 1e3 ? format("%.1f ms", milliseconds)
                              : format("%.1f s", milliseconds / 1e3);
}

static const char *as_events(uint64_t count, uint64_t nanoseconds) {
    return count == 0 ? "0" : format("%" PRIu64 ", taking %s", count, as_duration(nanoseconds));
}

static void put_row(const char *label, const char *value) {
    printf("  %-18s %s\n", label, value);
}

static void put_count(const char *label, uint64_t count) {
    put_row(label, format("%" PRIu64, count));
}

/* In the words of README.md and docs/guarantee.md. */
static void put_promise(const struct process *process, bool stops) {
    const char *mode = state_name(COUNTER_ROW(mode), process->counters.mode);
    if (!process->has_barrier) {
        put_row("guarantee", format("%s: no block is reissued while a pointer to it in memory %s",
                                    mode, stops ? "exists" : "stays in place"));
        return;
    }
    put_row("guarantee",
            format("%s: a freed block is not reissued while the program holds a pointer into it",
                   mode));
    if (stops) return;
    put_row("can miss",
            "a pointer that the program itself copies and then overwrites during a sweep");
    put_row("can miss", "a pointer held only in the registers of a running thread");
}

static void put_guarantee(const struct process *process) {
    const struct minesweeper_counters *now = &process->counters;
    bool stops = now->mode == MINESWEEPER_MOSTLY_CONCURRENT;
    put_promise(process, stops);
    if (now->skipped_bytes > 0)
        put_row("not scanned", format("%s of device memory", as_size(now->skipped_bytes)));
    if (stops || now->tracker != MINESWEEPER_TRACKER_NONE)
        put_row("tracker", state_name(COUNTER_ROW(tracker), now->tracker));
    const char *fallbacks = flag_names(COUNTER_ROW(fallbacks), now->fallbacks, ", ");
    put_row("fallbacks", *fallbacks != '\0' ? fallbacks : "none");
}

static void put_counters(const struct minesweeper_counters *now) {
    put_row("heap", as_size(now->heap_bytes));
    put_row("quarantined", as_size(now->quarantined_bytes));
    put_row("pinned", as_size(now->pinned_bytes));
    put_row("released", as_size(now->released_bytes));
    put_row("sweeps", as_events(now->sweeps, now->sweep_total_ns));
    put_count("incomplete sweeps", now->incomplete_sweeps);
    put_row("pauses", as_events(now->pauses, now->pause_total_ns));
    if (now->mode == MINESWEEPER_MOSTLY_CONCURRENT || now->stops + now->failed_stops > 0) {
        put_row("stops", as_events(now->stops, now->stop_total_ns));
        put_row("longest stop", as_duration(now->stop_max_ns));
        put_count("failed stops", now->failed_stops);
    }
    put_count("bad frees", now->bad_frees);
    if (now->writes_after_free > 0) put_count("writes after free", now->writes_after_free);
    if (now->poisoned_pointers > 0) put_count("poisoned pointers", now->poisoned_pointers);
    if (now->poisoned_blocks > 0) put_count("poisoned blocks", now->poisoned_blocks);
}

/* Fills lines of 100 columns, and labels only the first. */
static void put_options(const char *label, const struct process_option *list, bool defaults) {
    enum { VALUE_COLUMNS = 79 };
    const char *line = "";
    for (; list->name != NULL; list++) {
        if (list->is_default != defaults) continue;
        const char *pair = format("%s=%s", list->name, printable(list->value));
        if (*line != '\0' && strlen(line) + 1 + strlen(pair) > VALUE_COLUMNS) {
            put_row(label, line);
            label = line = "";
        }
        line = format("%s%s%s", line, *line != '\0' ? " " : "", pair);
    }
    put_row(label, *line != '\0' ? line : "none");
}

static void put_details(const struct process *process) {
    if (process->place.unit != NULL) put_row("unit", process->place.unit);
    if (process->place.container != NULL) put_row("container", process->place.container);
    if (process->options != NULL) {
        put_options("changed options", process->options, false);
        put_options("default options", process->options, true);
    }
    if (process->messages == NULL || *process->messages == NULL) return;
    puts("Its last messages:");
    for (const char *const *line = process->messages; *line != NULL; line++)
        printf("  %s\n", printable(*line));
}

void status_as_page(const struct process *process) {
    printf("Process %d (%s) is ", process->id, printable(process->name));
    if (process_is_protected(process))
        printf("protected by MineSweeper %s.\n", process->version);
    else
        printf("not protected: %s.\n", process->explanation);
    if (process->library_replaced)
        puts("Its library has since been replaced or removed: it runs the old one until it "
             "restarts.");
    if (process_is_protected(process)) {
        if (process->counters.protection == MINESWEEPER_PROTECTION_WITHHOLDING)
            puts("Its last sweep was incomplete: the guarantee holds, but no memory is being "
                 "reused.");
        put_guarantee(process);
        put_counters(&process->counters);
    }
    put_details(process);
}

static const char *version_cell(const struct process *process) {
    if (process->version == NULL) return "-";
    return format("%s%s", process->version, process->library_replaced ? " (replaced)" : "");
}

static const char *fallbacks_cell(const struct process *process) {
    if (!process_is_protected(process)) return "-";
    const char *names = flag_names(COUNTER_ROW(fallbacks), process->counters.fallbacks, ",");
    return *names != '\0' ? names : "none";
}

void status_as_table(const struct process *processes, size_t count) {
    static const char row[] = "%7s  %-17s %11s %10s %7s %9s  %-*s  %-*s  %s\n";
    int version_width = strlen("VERSION"), fallbacks_width = strlen("FALLBACKS");
    for (const struct process *process = processes; process < processes + count; process++) {
        version_width = (int)larger(version_width, strlen(version_cell(process)));
        fallbacks_width = (int)larger(fallbacks_width, strlen(fallbacks_cell(process)));
    }
    printf(row, "PID", "PROTECTED", "QUARANTINED", "PINNED", "SWEEPS", "BAD-FREES", version_width,
           "VERSION", fallbacks_width, "FALLBACKS", "NAME");
    for (const struct process *process = processes; process < processes + count; process++) {
        const struct minesweeper_counters *now = &process->counters;
        const char *id = format("%d", process->id), *name = printable(process->name);
        const char *version = version_cell(process), *fallbacks = fallbacks_cell(process);
        if (process_is_protected(process))
            printf(row, id,
                   now->protection == MINESWEEPER_PROTECTION_WITHHOLDING ? "yes (withholding)"
                                                                         : "yes",
                   as_size(now->quarantined_bytes), as_size(now->pinned_bytes),
                   format("%" PRIu64, now->sweeps), format("%" PRIu64, now->bad_frees),
                   version_width, version, fallbacks_width, fallbacks, name);
        else
            printf(row, id, process->version != NULL ? format("no (%s)", process->reason) : "no",
                   "-", "-", "-", "-", version_width, version, fallbacks_width, fallbacks, name);
    }
}
