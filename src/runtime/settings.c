#include "runtime/settings.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/config_file.h"
#include "config/config_match.h"
#include "config/options_in_force.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/sandbox.h"
#include "proc/mapping_name.h"
#include "space/placement.h"
#include "telemetry/journal.h"
#include "telemetry/message.h"
#include "telemetry/status_block.h"

enum { MOST_COMPLAINTS = 10 };

struct sources {
    const struct config_file *file;
    const char *refusal, *list;
    struct mapping_name executable; /* Looked up when a section first needs it. */
    bool quiet;
    unsigned problems;
};

extern void *__libc_stack_end;

/* Before libc's constructor, the environment is only on the first stack, after argc and argv. */
static char **environment(void) {
    if (environ != NULL) return environ;
    long *argument_count = __libc_stack_end;
    return (char **)(argument_count + 1 + *argument_count + 1);
}

/* NULL if it is unset or empty, or if the program has more rights than whoever set it. */
static const char *variable(const char *assignment) {
    if (getauxval(AT_SECURE)) return NULL;
    size_t length = strlen(assignment);
    for (char **entry = environment(); *entry != NULL; entry++)
        if (starts_with(*entry, assignment) && (*entry)[length] != '\0') return *entry + length;
    return NULL;
}

static bool section_applies(struct slice pattern, unsigned line, void *context) {
    (void)line;
    struct sources *sources = context;
    if (sources->executable.span.end == 0) mapping_name_of_program(&sources->executable);
    /* Anyone can reach a setuid program through a link named like one that is opted out. */
    const char *invoked = getauxval(AT_SECURE) ? NULL : (const char *)getauxval(AT_EXECFN);
    return config_matches(
        pattern, (struct program_paths){invoked != NULL ? invoked : "", sources->executable.text});
}

static bool begin_complaint(struct sources *sources, struct text *line, const char *source) {
    message_begin(line, "");
    text_add_escaped(line, slice_of(source));
    return sources->problems++ < MOST_COMPLAINTS && !sources->quiet;
}

static void finish_complaint(struct text *line, const char *problem) {
    text_add(line, ": ");
    text_add(line, problem);
    message_send(line);
}

static void complain_of_line(const char *problem, unsigned number, void *context) {
    struct sources *sources = context;
    struct text line;
    if (!begin_complaint(sources, &line, sources->file->path)) return;
    text_add(&line, ":");
    text_add_decimal(&line, number);
    finish_complaint(&line, problem);
}

static void complain_of_variable(const char *problem, void *sources) {
    struct text line;
    if (begin_complaint(sources, &line, "MINESWEEPER_OPTIONS")) finish_complaint(&line, problem);
}

static void complain_of_conflict(const char *problem, void *sources) {
    struct text line;
    if (begin_complaint(sources, &line, "conflicting options")) finish_complaint(&line, problem);
}

static void complain_of_file(struct sources *sources) {
    struct text line;
    if (!begin_complaint(sources, &line, sources->file->path)) return;
    text_add(&line, " is ignored");
    finish_complaint(&line, sources->refusal);
}

/* With 39 bits, a string's hash next to a length of about 20 would be taken for a pointer. */
static void rule_out_unsafe_poison(struct sources *sources, struct options *target) {
    if (target->dangling != DANGLING_POISON || placement_is_roomy(machine_usual_address_end()))
        return;
    target->dangling = DANGLING_PIN;
    struct text line;
    if (begin_complaint(sources, &line, "dangling=poison is off"))
        finish_complaint(&line,
                         "this kernel's addresses are so short that it would change integers");
}

static void read_sources(struct sources *sources, struct options *target) {
    struct config_reader reader = {section_applies, complain_of_line, .context = sources};
    options_set_defaults(target);
    if (sources->refusal != NULL) complain_of_file(sources);
    config_apply(sources->file, target, &reader);
    if (sources->list != NULL) options_parse(target, sources->list, complain_of_variable, sources);
    options_apply_policy(target);
    rule_out_unsafe_poison(sources, target);
    options_settle(target, complain_of_conflict, sources);
}

/* Reads the sources again: only the end of the first reading tells where the log is. */
static NOINLINE void report_problems(struct sources *sources) {
    static struct options unused; /* A whole page, which may be much of a stack. */
    sources->quiet = false;
    sources->problems = 0;
    read_sources(sources, &unused);
}

void settings_load(void) {
    static bool loaded;
    static struct config_file file;
    if (loaded) return;
    loaded = true;
    struct sources sources = {&file, config_load(&file, variable("MINESWEEPER_CONFIG=")),
                              variable("MINESWEEPER_OPTIONS="), .quiet = true};
    read_sources(&sources, &options);
    if (options.seccomp == SECCOMP_TRUSTING) {
        /* Read again: under an unseen filter, the first reading could not follow links. */
        sandbox_trust_unseen_filters();
        read_sources(&sources, &options);
    }
    message_anchor_log(options.log);
    if (strcmp(options.log, "syslog") == 0) journal_note_stream(variable("JOURNAL_STREAM="));
    options_write_in_force(&options);
    status_block.options = options.in_force;
    memory_protect((uintptr_t)&options, sizeof options, PROT_READ);
    if (sources.problems > 0) report_problems(&sources);
}
