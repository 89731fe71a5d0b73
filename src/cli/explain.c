#include <stdlib.h>
#include <string.h>

#include "cli/report_flags.h"
#include "cli/target/target.h"
#include "inspect/evidence.h"

enum { EXIT_NO_SIGN = 1 };

static const char help[] =
    "Usage: minesweeper explain [OPTION]... CORE\n"
    "Says whether a crash touched a freed block: which block, who points to it, and\n"
    "where it was allocated and freed. CORE may be compressed; - is the standard input.\n"
    "\n" REPORT_FLAGS_HELP "\n"
    "Exit status: 0 if there is a sign of a use after free; 1 if there is none; 2 if\n"
    "that cannot be told.\n";

static int explain_core(void) {
    static struct evidence evidence;
    if (!is_crash_signal(target.signal.si_signo)) {
        int number = target.signal.si_signo;
        const char *name = number > 0 ? sigabbrev_np(number) : NULL;
        printf("no sign of a crash: process %d was %s\n"
               "  minesweeper pins --core=CORE lists every dangling pointer\n",
               target.id, name != NULL ? format("halted by SIG%s", name) : "running");
        return EXIT_NO_SIGN;
    }
    struct fault fault;
    fault_find(&fault, target.threads[0].id, &target.signal, &target.registers);
    fault_report(&fault);
    evidence_gather(&evidence, &fault, NO_DEADLINE);
    return evidence_report(&evidence, &fault) ? EXIT_SUCCESS : EXIT_NO_SIGN;
}

int command_explain(int count, char **arguments) {
    static const struct option names[] = {REPORT_FLAGS, {0}};
    for (int option; (option = next_option(count, arguments, ":h", names, help)) != -1;)
        report_flag_take(option);
    if (count - optind != 1) fail(failure_status, "name one core; see minesweeper explain --help");
    open_protected_core(arguments[optind]);
    int status = explain_core();
    target_close();
    return status;
}
