#include "cli/doctor_outline.h"

#include "cli/command.h"

struct builder {
    const char *path;
    void (*complain)(const char *place, const char *problem);
    struct options *latest; /* Only the line just read counts as given. */
    struct section *section;
    struct setting **next_setting;
};

static const char *as_string(struct slice text) {
    return format("%.*s", (int)text.length, text.start);
}

static const char *place_of(const struct builder *builder, unsigned line) {
    return format("%s:%u", builder->path, line);
}

static void add_section(struct slice pattern, unsigned line, void *context) {
    struct builder *builder = context;
    struct section *section = zeroed_array(1, sizeof *section);
    *section = (struct section){place_of(builder, line), as_string(pattern), line,
                                .is_for_all = config_is_for_all(pattern)};
    if (builder->section != NULL) builder->section->next = section;
    builder->section = section;
    builder->next_setting = &section->settings;
}

static void add_setting(struct slice text, unsigned line, void *context) {
    struct builder *builder = context;
    struct options *latest = builder->latest;
    struct setting *setting = zeroed_array(1, sizeof *setting);
    *setting = (struct setting){place_of(builder, line), as_string(text),
                                .sets_enabled = options_was_given(latest, "enabled")};
    if (options_was_given(latest, "log")) setting->log = format("%s", latest->log);
    if (setting->sets_enabled) {
        builder->section->opts_in = latest->enabled;
        builder->section->opts_out = !latest->enabled;
    }
    builder->section->may_conflict |= options_was_given(latest, "freed") ||
                                      options_was_given(latest, "dangling") ||
                                      options_was_given(latest, "write_after_free");
    latest->given = 0;
    *builder->next_setting = setting;
    builder->next_setting = &setting->next;
}

static bool every_section_applies(struct slice pattern, unsigned line, void *context) {
    (void)pattern, (void)line, (void)context;
    return true;
}

static void pass_on_problem(const char *problem, unsigned line, void *context) {
    const struct builder *builder = context;
    builder->complain(place_of(builder, line), problem);
}

const struct section *outline_read(const struct config_file *file,
                                   void (*complain)(const char *place, const char *problem)) {
    static struct options latest;
    struct builder builder = {file->path, complain, .latest = &latest};
    add_section(slice_of("*"), 1, &builder);
    const struct section *first = builder.section;
    config_apply(file, &latest,
                 &(struct config_reader){every_section_applies, pass_on_problem, add_setting,
                                         &builder, add_section});
    return first;
}
