#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/library.h"
#include "cli/program.h"
#include "cli/self_test.h"
#include "config/config_file.h"
#include "telemetry/message.h"

/* The same exit statuses as env(1). */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char help[] =
    "Usage: minesweeper run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Runs a program, and the programs that it starts, protected.\n"
    "\n"
    "  -o, --options=LIST  add to MINESWEEPER_OPTIONS, as in -o pins=1,origins=1\n"
    "      --config=FILE   read FILE in place of " CONFIG_DEFAULT_PATH "\n"
    "      --library=FILE  preload this copy of the library\n"
    "  -h, --help          show this help\n"
    "\n"
    "Exit status: the program's; 125 for bad usage or no library; 126 for a program\n"
    "that cannot be protected or run; 127 for one that is not found.\n";

static struct config_file config;

static void reject_option(const char *problem, void *unused) {
    (void)unused;
    fail(failure_status, "%s", problem);
}

static void append_options(const char *list) {
    const char *old = getenv("MINESWEEPER_OPTIONS");
    setenv("MINESWEEPER_OPTIONS", old != NULL && *old != '\0' ? format("%s,%s", old, list) : list,
           true);
}

static void add_options(const char *list) {
    static struct options given;
    given.log[0] = '\0';
    options_parse(&given, list, reject_option, NULL);
    append_options(list);
    /* So that children that start in other folders share the log. */
    const char *written = format("%s", given.log);
    message_anchor_log(given.log);
    if (strcmp(written, given.log) != 0 && strchr(given.log, '"') == NULL)
        append_options(format("log=\"%s\"", given.log));
}

static void use_config(const char *path) {
    const char *refusal = config_load(&config, path);
    if (refusal != NULL) fail(failure_status, "cannot use %s: %s", path, refusal);
    char *absolute = realpath(path, NULL);
    if (absolute == NULL) fail(failure_status, "cannot use %s: it is not a file that lasts", path);
    setenv("MINESWEEPER_CONFIG", absolute, true);
    free(absolute);
}

static bool section_applies(struct slice pattern, unsigned line, void *paths) {
    (void)line;
    return config_matches(pattern, *(const struct program_paths *)paths);
}

static bool is_enabled(struct program_paths paths) {
    static struct options expected;
    const char *path = getenv("MINESWEEPER_CONFIG"), *list = getenv("MINESWEEPER_OPTIONS");
    options_set_defaults(&expected);
    config_load(&config, path != NULL && *path != '\0' ? path : NULL);
    config_apply(&config, &expected,
                 &(struct config_reader){section_applies, pass_over_line, .context = &paths});
    if (list != NULL) options_parse(&expected, list, pass_over_option, NULL);
    return expected.enabled;
}

static _Noreturn void fail_to_run(const char *name) {
    fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", name,
         strerror(errno));
}

int command_run(int count, char **arguments) {
    static const struct option names[] = {{"options", required_argument, NULL, 'o'},
                                          {"config", required_argument, NULL, 'c'},
                                          {"library", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *library = NULL;
    failure_status = EXIT_OWN_FAILURE;
    for (int option; (option = next_option(count, arguments, "+:o:h", names, help)) != -1;) {
        if (option == 'o') add_options(optarg);
        if (option == 'c') use_config(optarg);
        if (option == 'l') library = optarg;
    }
    if (optind == count) fail(failure_status, "name a program; see minesweeper run --help");

    const char *path = program_find(arguments[optind]);
    if (path == NULL) fail_to_run(arguments[optind]);
    struct program program = program_inspect(path);
    if (program.obstacle != NULL)
        fail(EXIT_CANNOT_RUN, "cannot protect %s: %s", path, program.obstacle);
    library = library_find(library);
    const char *problem = self_test_loading(library);
    if (problem != NULL) fail(failure_status, "%s", problem);
    library_preload(library);
    if (program.has_auditor) library_make_room_beside_auditor();
    if (!is_enabled(program.paths))
        warn_user("%s runs unprotected, because of enabled=no; -o enabled=yes overrides that",
                  path);
    execvp(path, arguments + optind);
    fail_to_run(path);
}
