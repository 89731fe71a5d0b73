#include "support/settings.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/file.h"
#include "os/memory.h"
#include "support/message.h"
#include "support/options.h"

extern void *__libc_stack_end;

/* Before libc's constructor, the environment is only on the first stack, after argc and argv. */
static char **environment(void) {
    if (environ != NULL) return environ;
    long *argument_count = __libc_stack_end;
    return (char **)(argument_count + 1 + *argument_count + 1);
}

static const char *options_from_environment(void) {
    static const char assignment[] = "MINESWEEPER_OPTIONS=";
    if (getauxval(AT_SECURE)) return "";
    for (char **variable = environment(); *variable != NULL; variable++)
        if (starts_with(*variable, assignment)) return *variable + strlen(assignment);
    return "";
}

static void complain(const char *problem, void *context) {
    (void)context;
    struct text line;
    message_begin(&line, "MINESWEEPER_OPTIONS: ");
    text_add(&line, problem);
    message_send(&line);
}

void settings_load(void) {
    options_set_defaults(&options);
    options_parse(&options, options_from_environment(), complain, NULL);
    options_apply_policy(&options);
    memory_protect((uintptr_t)&options, sizeof options, PROT_READ);
}
