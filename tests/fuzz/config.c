/* The input is a configuration file. */
#include "config/config_file.h"
#include "config/glob.h"
#include "option_checks.h"

static struct config_file file;

static void check_place(struct slice text, unsigned line) {
    CHECK(line >= 1 && line <= file.length && text.length > 0);
    CHECK(text.start >= file.bytes && text.start + text.length <= file.bytes + file.length);
    CHECK(memchr(text.start, '\n', text.length) == NULL);
}

static bool section_applies(struct slice pattern, unsigned line, void *context) {
    (void)context;
    check_place(pattern, line);
    return glob_matches(pattern, "/usr/bin/example");
}

static void complain(const char *problem, unsigned line, void *context) {
    CHECK(line >= 1 && line <= file.length);
    check_complaint(problem, context);
}

static void accept_setting(struct slice setting, unsigned line, void *any_accepted) {
    check_place(setting, line);
    *(bool *)any_accepted = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    write_file("minesweeper.conf", data, size);
    bool refused = config_load(&file, "minesweeper.conf") != NULL, any_accepted = false;
    CHECK(file.length == (refused ? 0 : size));
    struct options parsed;
    options_set_defaults(&parsed);
    config_apply(&file, &parsed,
                 &(struct config_reader){section_applies, complain, accept_setting,
                                         .context = &any_accepted});
    check_options(&parsed);
    CHECK(any_accepted == (parsed.given != 0));
    CHECK(*parsed.log == '/' || !strcmp(parsed.log, "stderr") || !strcmp(parsed.log, "syslog"));
    return 0;
}
