/* A program hears only of the mistakes in its own sections. This checks every line. */
#include "cli/doctor.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "config/config_file.h"
#include "config/glob.h"

static struct config_file config;
static struct options settings;
static unsigned problems;

static const char *about_line(unsigned line, const char *text) {
    return format("%s:%u: %s", config.path, line, text);
}

static const char *as_string(struct slice text) {
    return format("%.*s", (int)text.length, text.start);
}

static bool check_section(struct slice pattern, unsigned line, void *unused) {
    (void)unused;
    const char *path = as_string(pattern);
    if (*path == '/' && glob_is_literal(pattern) && program_find(path) == NULL)
        doctor_say(FINDING_NOTE, "configuration",
                   about_line(line, format("there is no program %s", path)));
    return true;
}

static void report_line(const char *problem, unsigned line, void *unused) {
    (void)unused;
    problems++;
    doctor_say(FINDING_FAILURE, "configuration", about_line(line, problem));
}

static void report_variable(const char *problem, void *unused) {
    (void)unused;
    doctor_say(FINDING_FAILURE, "environment", format("MINESWEEPER_OPTIONS: %s", problem));
}

static bool section_applies(struct slice pattern, unsigned line, void *paths) {
    (void)line;
    return config_matches(pattern, *(const struct program_paths *)paths);
}

static void already_reported(const char *problem, unsigned line, void *context) {
    (void)problem, (void)line, (void)context;
}

static void report_setting(struct slice setting, unsigned line, void *unused) {
    (void)unused;
    doctor_say(FINDING_OK, "setting", about_line(line, as_string(setting)));
}

static void check_file(const char *path) {
    const char *refusal = config_load(&config, path);
    config_apply(
        &config, &settings,
        &(struct config_reader){.section_applies = check_section, .complain = report_line});
    if (refusal != NULL)
        doctor_say(FINDING_FAILURE, "configuration",
                   format("%s is ignored: %s", config.path, refusal));
    else if (problems == 0)
        doctor_say(FINDING_OK, "configuration",
                   format(access(config.path, F_OK) == 0 ? "%s has no mistake"
                                                         : "there is no %s, so the defaults apply",
                          config.path));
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
    check_file(path);
    options_set_defaults(&settings);
    if (program != NULL) {
        struct program_paths paths = program->paths;
        config_apply(
            &config, &settings,
            &(struct config_reader){section_applies, already_reported, report_setting, &paths});
    }
    const char *list = getenv("MINESWEEPER_OPTIONS");
    if (list != NULL && *list != '\0') {
        doctor_say(FINDING_NOTE, "environment",
                   format("MINESWEEPER_OPTIONS=%s has the last word", list));
        options_parse(&settings, list, report_variable, NULL);
    }
    if (program != NULL) report_program(program);
}
