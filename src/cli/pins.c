#include "cli/pins.h"

#include <stdlib.h>

#include "cli/report_flags.h"
#include "cli/target/target.h"

enum { EXIT_UNPROTECTED = 1 };
enum { FLAG_CORE = 'c', FLAG_JSON = 'j' };

static const char help[] =
    "Usage: minesweeper pins [OPTION]... PID\n"
    "       minesweeper pins [OPTION]... --core=CORE\n"
    "Lists the freed blocks that are still pointed to, by where the pointers live. It\n"
    "only reads the process, which goes on running.\n"
    "\n"
    "      --json           write a JSON object\n"
    "      --core=CORE      read a core in place of a process\n" REPORT_FLAGS_HELP "\n"
    "Exit status: 0 for a report; 1 if PID is not protected; 2 if it cannot be read.\n";

static void open_protected_process(const char *word) {
    int id = parse_process_id(word);
    if (id == 0) fail(failure_status, "\"%s\" is not a process ID; for a core, use --core", word);
    target_open_process(id);
    if (!target_find_library())
        fail(EXIT_UNPROTECTED, "process %d is not protected; minesweeper status %d says why", id,
             id);
}

int command_pins(int count, char **arguments) {
    static const struct option names[] = {{"json", no_argument, NULL, FLAG_JSON},
                                          {"core", required_argument, NULL, FLAG_CORE},
                                          REPORT_FLAGS,
                                          {0}};
    static struct pin_summary summary;
    const char *core = NULL;
    bool as_json = false;
    for (int option; (option = next_option(count, arguments, ":h", names, help)) != -1;) {
        if (option == FLAG_JSON)
            as_json = true;
        else if (option == FLAG_CORE)
            core = optarg;
        else
            report_flag_take(option);
    }
    if (count - optind != (core == NULL))
        fail(failure_status, "name one process or one core; see minesweeper pins --help");
    core != NULL ? open_protected_core(core) : open_protected_process(arguments[optind]);
    struct pin_list list = pins_search();
    pins_summarise(list, &summary);
    as_json ? pins_as_json(&summary) : pins_report(&summary);
    if (!as_json && list.count > 0 && !origins_are_on())
        puts("origins were not recorded; origins_sample or origins=1 says where blocks were freed");
    free(list.pins);
    target_close();
    return EXIT_SUCCESS;
}
