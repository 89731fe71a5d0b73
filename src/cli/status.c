#include "cli/status.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/file.h"

enum { EXIT_UNPROTECTED = 1 };
enum form { AS_TEXT, AS_JSON = 'j', AS_PROMETHEUS = 'p', AS_PROMETHEUS_BY_UNIT = 'u' };

static const char help[] =
    "Usage: minesweeper status [--json | --prometheus] [PID]\n"
    "       minesweeper status --prometheus --by-unit\n"
    "Says whether a process is protected, and shows its counters, options and last\n"
    "messages. With no PID, lists every process that you have the right to debug.\n"
    "\n"
    "      --json        write a JSON object, or with no PID an array of them\n"
    "      --prometheus  write Prometheus's text format\n"
    "      --by-unit     with --prometheus, sum by systemd unit and container\n"
    "  -h, --help        show this help\n"
    "\n"
    "Exit status: 0 if PID is protected, or for a list; 1 if it is not; 2 if that\n"
    "cannot be told.\n";

static int show_one(const char *word, enum form form) {
    struct process process;
    int id = parse_process_id(word);
    if (id == 0) fail(failure_status, "\"%s\" is not a process ID", word);
    int error = process_read(id, SEARCH_ALWAYS, &process);
    if (error != 0) fail_to_read_process(id, error);
    if (form == AS_JSON) status_as_json_object(&process);
    if (form == AS_PROMETHEUS) status_as_prometheus(&process, 1);
    if (form == AS_TEXT) status_as_page(&process);
    return process_is_protected(&process) ? EXIT_SUCCESS : EXIT_UNPROTECTED;
}

static int is_other_process(const struct dirent *entry) {
    int id = parse_process_id(entry->d_name);
    return id != 0 && id != getpid();
}

static int show_all(enum form form) {
    struct dirent **entries;
    int listed = scandir("/proc", &entries, is_other_process, versionsort);
    struct process *processes = listed >= 0 ? calloc(listed + 1, sizeof *processes) : NULL;
    if (processes == NULL) fail(failure_status, "cannot list /proc: %s", strerror(errno));
    size_t count = 0, denied = 0;
    for (int i = 0; i < listed; i++) {
        int error =
            process_read(parse_process_id(entries[i]->d_name), SEARCH_IF_LIKELY, &processes[count]);
        count += error == 0;
        denied += is_denial(error);
    }
    if (form == AS_JSON) status_as_json_array(processes, count);
    if (form == AS_PROMETHEUS) status_as_prometheus(processes, count);
    if (form == AS_PROMETHEUS_BY_UNIT) status_as_prometheus_by_unit(processes, count);
    if (form == AS_TEXT) status_as_table(processes, count);
    if (form == AS_TEXT && denied > 0)
        printf("Not shown: %zu that you have no right to debug.\n", denied);
    free(processes);
    return EXIT_SUCCESS;
}

int command_status(int count, char **arguments) {
    static const struct option names[] = {{"json", no_argument, NULL, AS_JSON},
                                          {"prometheus", no_argument, NULL, AS_PROMETHEUS},
                                          {"by-unit", no_argument, NULL, AS_PROMETHEUS_BY_UNIT},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    int form = AS_TEXT;
    bool by_unit = false;
    for (int option; (option = next_option(count, arguments, ":h", names, help)) != -1;) {
        if (option == AS_PROMETHEUS_BY_UNIT) {
            by_unit = true;
            continue;
        }
        if (form != AS_TEXT && form != option)
            fail(failure_status, "choose either --json or --prometheus");
        form = option;
    }
    if (by_unit && (form != AS_PROMETHEUS || optind < count))
        fail(failure_status, "--by-unit goes with --prometheus, and with no PID");
    if (by_unit) form = AS_PROMETHEUS_BY_UNIT;
    if (count - optind > 1) fail(failure_status, "name one process, or none to list them all");
    if (access("/proc/self", F_OK) != 0) fail(failure_status, "status needs /proc to be mounted");
    return optind < count ? show_one(arguments[optind], form) : show_all(form);
}
