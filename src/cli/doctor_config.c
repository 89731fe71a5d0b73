/* A program hears only of the mistakes in its own sections. This checks every line. */
#include "cli/doctor.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"

static struct config_file config;
static struct options settings;

static void report_line(const char *place, const char *problem) {
    doctor_say(FINDING_FAILURE, "configuration", format("%s: %s", place, problem));
}

static void report_variable(const char *problem, void *unused) {
    (void)unused;
    doctor_say(FINDING_FAILURE, "environment", format("MINESWEEPER_OPTIONS: %s", problem));
}

static bool section_applies(struct slice pattern, unsigned line, void *paths) {
    (void)line;
    return config_matches(pattern, *(const struct program_paths *)paths);
}

static void report_setting(struct slice setting, unsigned line, void *unused) {
    (void)unused;
    doctor_say(FINDING_OK, "setting",
               format("%s:%u: %.*s", config.path, line, (int)setting.length, setting.start));
}

static void check_section(const struct section *section, const struct program *program) {
    /* The named program may lie outside PATH, where a search for its name would not find it. */
    bool matches_program = program != NULL && *section->pattern != '/' &&
                           config_matches(slice_of(section->pattern), program->paths);
    if (!section->is_for_all && !matches_program) doctor_check_pattern(section);
    doctor_check_opt_out(section);
    for (const struct setting *setting = section->settings; setting; setting = setting->next)
        if (setting->log != NULL) doctor_check_log_in_file(setting);
}

static void check_file(const char *path, const struct program *program) {
    const char *refusal = config_load(&config, path);
    if (refusal != NULL)
        doctor_say(FINDING_FAILURE, "configuration",
                   format("%s is ignored: %s", config.path, refusal));
    else if (access(config.path, F_OK) != 0)
        doctor_say(FINDING_OK, "configuration",
                   format("there is no %s, so the defaults apply", config.path));
    doctor_check_permissions(config.path);
    const struct section *section = outline_read(&config, report_line);
    doctor_check_conflicts_in_file(&config, section);
    for (; section != NULL; section = section->next) check_section(section, program);
}

static void check_environment(void) {
    const char *list = getenv("MINESWEEPER_OPTIONS");
    if (list == NULL || *list == '\0') return;
    doctor_say(FINDING_NOTE, "environment",
               format("MINESWEEPER_OPTIONS=%s has the last word", list));
    settings.given = 0;
    options_parse(&settings, list, report_variable, NULL);
    if (options_was_given(&settings, "log")) doctor_check_log_in_environment(settings.log);
}

static void report_program(const struct program *program) {
    const char *path = program->paths.invoked;
    if (program->obstacle != NULL)
        doctor_say(FINDING_FAILURE, "program",
                   format("%s cannot be protected: %s", path, program->obstacle));
    else if (settings.enabled)
        doctor_say(FINDING_OK, "program", format("%s can be protected", path));
    else
        doctor_say(FINDING_NOTE, "program", format("%s is opted out by enabled=no", path));
}

void doctor_check_config(const char *path, const struct program *program) {
    check_file(path, program);
    options_set_defaults(&settings);
    if (program != NULL) {
        struct program_paths paths = program->paths;
        config_apply(&config, &settings,
                     &(struct config_reader){section_applies, pass_over_line, report_setting,
                                             .context = &paths});
    }
    check_environment();
    doctor_check_conflicts_in_force(&config, program);
    if (program != NULL) report_program(program);
    if (!doctor_found_failure() && access(config.path, F_OK) == 0)
        doctor_say(FINDING_OK, "configuration", format("%s has no mistake", config.path));
}
