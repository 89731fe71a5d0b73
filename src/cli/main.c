#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/self_test.h"

static const char help[] =
    "Usage: minesweeper COMMAND [ARGUMENT]...\n"
    "Stops use-after-free bugs from being exploitable, in programs as they are.\n"
    "\n"
    "  run [OPTION]... -- PROGRAM [ARGUMENT]...  run a program protected\n"
    "  status [--json | --prometheus] [PID]      say whether processes are protected\n"
    "  pins [OPTION]... PID                      say which pointers keep freed memory pinned\n"
    "  explain [OPTION]... CORE                  say whether a crash was a use after free\n"
    "  doctor [OPTION]... [PROGRAM]              test this machine and the configuration\n"
    "\n"
    "  -h, --help     show this help; each command has its own\n"
    "      --version  show the version\n";

static int show_help(int count, char **arguments) {
    (void)count, (void)arguments;
    fputs(help, stdout);
    return EXIT_SUCCESS;
}

static int show_version(int count, char **arguments) {
    (void)count, (void)arguments;
    puts("minesweeper " PACKAGE_VERSION);
    return EXIT_SUCCESS;
}

static const struct {
    const char *name;
    int (*run)(int count, char **arguments);
} commands[] = {
    {"run", command_run},        {"status", command_status},
    {"pins", command_pins},      {"explain", command_explain},
    {"doctor", command_doctor},  {"help", show_help},
    {"--help", show_help},       {"-h", show_help},
    {"--version", show_version}, {SELF_TEST_COMMAND, self_test_child},
};

int main(int count, char **arguments) {
    if (count < 2) {
        fputs(help, stderr);
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(arguments[1], commands[i].name) == 0)
            return finish_output(commands[i].run(count - 1, arguments + 1));
    }
    fail(EXIT_USAGE, "unknown command \"%s\"; see minesweeper --help", arguments[1]);
}
