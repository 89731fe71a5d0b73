#include "cli/doctor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/library.h"
#include "config/config_file.h"

static const char help[] =
    "Usage: minesweeper doctor [OPTION]... [PROGRAM]\n"
    "Runs a self-test, says what this kernel and sandbox allow, and checks the\n"
    "configuration. With a PROGRAM, also says whether it can be protected, and which\n"
    "settings apply to it.\n"
    "\n"
    "      --config=FILE   check FILE in place of " CONFIG_DEFAULT_PATH "\n"
    "      --config-only   check only the configuration and PROGRAM; run nothing\n"
    "      --library=FILE  test this copy of the library\n"
    "  -h, --help          show this help\n"
    "\n"
    "Exit status: 0 if nothing failed; 1 if something did; 2 for bad usage or no library.\n";

static unsigned failures;

void doctor_say(enum finding finding, const char *topic, const char *text) {
    static const char *const marks[] = {"ok", "note", "FAIL"};
    failures += finding == FINDING_FAILURE;
    printf("%-5s %-18s %s\n", marks[finding], topic, printable(text));
}

bool doctor_found_failure(void) {
    return failures > 0;
}

int command_doctor(int count, char **arguments) {
    static const struct option names[] = {{"config", required_argument, NULL, 'c'},
                                          {"config-only", no_argument, NULL, 'o'},
                                          {"library", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *library = NULL, *config = getenv("MINESWEEPER_CONFIG");
    if (config != NULL && *config == '\0') config = NULL;
    bool config_only = false;
    for (int option; (option = next_option(count, arguments, ":h", names, help)) != -1;) {
        if (option == 'c') config = optarg;
        if (option == 'o') config_only = true;
        if (option == 'l') library = optarg;
    }
    if (config_only && library != NULL)
        fail(failure_status, "--config-only tests no library, so it takes no --library");
    if (count - optind > 1) fail(failure_status, "name at most one program");
    const char *path = optind < count ? program_find(arguments[optind]) : NULL;
    if (optind < count && path == NULL)
        fail(failure_status, "cannot find %s: %s", arguments[optind], strerror(errno));

    if (!config_only) doctor_check_machine(library_find(library));
    struct program program = path != NULL ? program_inspect(path) : (struct program){0};
    doctor_check_config(config, path != NULL ? &program : NULL);
    if (program.has_auditor || (!config_only && environment_has_auditor()))
        doctor_say(FINDING_NOTE, "auditor",
                   "with an audit library, a program starts only with "
                   "GLIBC_TUNABLES=" ROOM_FOR_AUDITED_PROGRAMS ", which run sets");
    return doctor_found_failure() ? EXIT_FAILURE : EXIT_SUCCESS;
}
