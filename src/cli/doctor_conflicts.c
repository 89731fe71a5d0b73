#include "cli/doctor.h"

#include <stdlib.h>

#include "cli/command.h"

/* The sections to apply, besides those that are for every program. */
struct choice {
    const struct section *section;
    const struct program *program;
};

static bool found_conflict;

static bool is_chosen(struct slice pattern, unsigned line, void *context) {
    const struct choice *choice = context;
    return config_is_for_all(pattern) ||
           (choice->section != NULL && choice->section->line == line) ||
           (choice->program != NULL && config_matches(pattern, choice->program->paths));
}

static void report_conflict(const char *problem, void *place) {
    found_conflict = true;
    doctor_say(FINDING_FAILURE, "configuration", format("%s: %s", (const char *)place, problem));
}

static void check(const struct config_file *file, struct choice choice, const char *list,
                  const char *place) {
    static struct options settings;
    if (found_conflict) return;
    options_set_defaults(&settings);
    config_apply(file, &settings,
                 &(struct config_reader){is_chosen, pass_over_line, .context = &choice});
    if (list != NULL) options_parse(&settings, list, pass_over_option, NULL);
    options_settle(&settings, report_conflict, (void *)place);
}

void doctor_check_conflicts_in_file(const struct config_file *file, const struct section *first) {
    check(file, (struct choice){0}, NULL, file->path);
    for (const struct section *section = first; section != NULL; section = section->next)
        if (section->may_conflict && !section->is_for_all)
            check(file, (struct choice){.section = section}, NULL, section->place);
}

void doctor_check_conflicts_in_force(const struct config_file *file,
                                     const struct program *program) {
    check(file, (struct choice){.program = program}, getenv("MINESWEEPER_OPTIONS"),
          program != NULL ? program->paths.invoked : "MINESWEEPER_OPTIONS");
}
