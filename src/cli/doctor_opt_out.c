/* Settings in the section of a program that is opted out. A line appended to the file lands there
 * if the opt-out was appended before it. */
#include "cli/doctor.h"

#include "cli/command.h"

static bool covers(const struct section *wide, const struct section *narrow) {
    return wide->is_for_all ||
           config_matches(slice_of(wide->pattern), (struct program_paths){narrow->pattern, ""});
}

/* As [/opt/app/server] may be, after a section that opts all of /opt out. */
static bool is_partly_opted_back_in(const struct section *section) {
    for (const struct section *later = section->next; later != NULL; later = later->next)
        if (later->opts_in && (covers(section, later) || covers(later, section))) return true;
    return false;
}

void doctor_check_opt_out(const struct section *section) {
    /* An opt-out for all is how a list of chosen programs begins, and they share its settings. */
    if (!section->opts_out || section->is_for_all || is_partly_opted_back_in(section)) return;
    bool follows_opt_out = false;
    for (const struct setting *setting = section->settings; setting; setting = setting->next) {
        follows_opt_out |= setting->sets_enabled;
        if (setting->sets_enabled) continue;
        /* A misplaced log loses reports, and nothing else shows that. One above the opt-out is the
         * program's own. */
        doctor_say(setting->log != NULL && follows_opt_out ? FINDING_FAILURE : FINDING_NOTE,
                   "configuration",
                   format("%s: \"%s\" reaches no protected program: it is in the section [%s] of "
                          "line %u, which says enabled = no; to set it for every program, move it "
                          "under a line [*]",
                          setting->place, setting->text, section->pattern, section->line));
    }
}
