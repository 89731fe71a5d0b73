#include "registry/shared_pages.h"

#include <sys/stat.h>

#include "os/syscall.h"
#include "os/thread_state.h"
#include "registry/page_set.h"

#define NO_OWNER (-1L)
#define SEVERAL_OWNERS (-2L)

static atomic_bool has_mapping, has_long_mapping;
/* A page that this process has used may be neither in its page tables nor in the page set. */
static atomic_bool has_gaps;
/* Of the long mappings' files that not everyone may write. */
static _Atomic long file_owner = NO_OWNER;

static bool is_foreign(long owner) {
    if (owner == NO_OWNER) return false;
    long user = os_call(SYS_geteuid);
    return user != 0 && user != owner;
}

static bool mincore_suffices(void) {
    return residency_mincore_works() && !is_foreign(file_owner);
}

static void note_used(struct span pages, void *context) {
    (void)context;
    if (!page_set_add(pages)) has_gaps = true;
}

static void count_bytes(struct span pages, void *bytes) {
    *(size_t *)bytes += pages.end - pages.start;
}

bool shared_pages_stand_in(const struct residency *residency, const struct mapping *mapping) {
    if (!mapping_is_shared(mapping) || mapping->kind == MAPPING_SECRET) return false;
    if (!residency->has_mincore) return true;
    size_t length = mapping->span.end - mapping->span.start, resident = 0;
    return length > LONGEST_FILLED_MAPPING && mapping->has_path && is_foreign(file_owner) &&
           residency_visit(residency, mapping, count_bytes, &resident) && resident == length;
}

bool shared_pages_visit(const struct residency *residency, const struct mapping *mapping,
                        span_visitor *visit, void *context) {
    if (mapping->span.end - mapping->span.start <= LONGEST_FILLED_MAPPING) return false;
    if (!has_long_mapping || !residency_visit_mapped(residency, mapping->span, note_used, NULL) ||
        has_gaps)
        return false;
    page_set_visit(mapping->span, visit, context);
    return true;
}

static void note_mapped_pages(const struct mapping *mapping, void *residency) {
    if (mapping_is_shared(mapping) &&
        !residency_visit_mapped(residency, mapping->span, note_used, NULL))
        has_gaps = true;
}

static void note_resident_pages(const struct mapping *mapping, void *residency) {
    if (!mapping_is_shared(mapping)) return;
    if (!residency_visit(residency, mapping, note_used, NULL)) has_gaps = true;
}

static NOINLINE void note_every_mapping(mapping_visitor *note) {
    struct residency residency;
    residency_open(&residency);
    if (!maps_list(MAPS_BRIEF, note, &residency)) has_gaps = true;
    residency_close(&residency);
}

void shared_pages_before_dropping(struct span pages) {
    if (!has_long_mapping || has_gaps) return;
    if (mincore_suffices()) {
        has_gaps = true;
        return;
    }
    struct residency residency;
    residency_open(&residency);
    if (!residency_visit_mapped(&residency, pages, note_used, NULL)) has_gaps = true;
    residency_close(&residency);
}

void shared_pages_before_fork(void) {
    this_thread.noted_shared_pages = has_long_mapping && !has_gaps && !mincore_suffices();
    if (this_thread.noted_shared_pages) note_every_mapping(note_mapped_pages);
}

void shared_pages_after_fork(void) {
    this_thread.noted_shared_pages = false;
}

void shared_pages_reset_in_child(void) {
    if (has_long_mapping && !this_thread.noted_shared_pages) has_gaps = true;
}

/* No sweep relies on the page set meanwhile, because mincore suffices. */
void shared_pages_before_losing_rights(void) {
    if (has_gaps && mincore_suffices() && atomic_exchange(&has_gaps, false))
        note_every_mapping(note_resident_pages);
}

static void note_owner(int descriptor) {
    struct stat file = {0};
    if (os_call(SYS_fstat, descriptor, (long)&file) != 0 || (file.st_mode & S_IWOTH)) return;
    if (is_foreign(file.st_uid)) shared_pages_before_losing_rights();
    long earlier = NO_OWNER;
    if (!atomic_compare_exchange_strong(&file_owner, &earlier, file.st_uid) &&
        earlier != file.st_uid)
        file_owner = SEVERAL_OWNERS;
}

void shared_pages_before_mapping(size_t length, int descriptor) {
    has_mapping = true;
    if (length <= LONGEST_FILLED_MAPPING) return;
    has_long_mapping = true;
    if (descriptor >= 0) note_owner(descriptor);
}

bool shared_pages_any(void) {
    return has_mapping;
}

void shared_pages_forget(struct span pages) {
    page_set_remove(pages);
}

void shared_pages_before_remapping(struct span pages, size_t new_length) {
    if (!has_mapping || new_length <= LONGEST_FILLED_MAPPING) return;
    /* The page set does not move along, and a fork notes nothing while every mapping is short.
     */
    bool has_noted_pages = false, was_short = pages.end - pages.start <= LONGEST_FILLED_MAPPING;
    page_set_visit(pages, span_note_found, &has_noted_pages);
    if (has_noted_pages || (was_short && residency_is_fork_child())) has_gaps = true;
    has_long_mapping = true;
}
