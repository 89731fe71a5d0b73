#include "config/option_table.h"

#include "config/options.h"

#define FIELD(name) #name, offsetof(struct options, name)

/* clang-format off */
const struct option_row option_table[] = {
    {FIELD(mode),       OPTION_CHOICE,  "fully-concurrent", NULL, "fully-concurrent|mostly-concurrent", 0, 0},
    {FIELD(tracker),    OPTION_CHOICE,  "auto",     NULL,    "auto|userfaultfd|soft-dirty|full-scan", 0, 0},
    {FIELD(freed),      OPTION_CHOICE,  "zero",     NULL,    "zero|keep", 0, 0},
    {FIELD(dangling),   OPTION_CHOICE,  "pin",      NULL,    "pin|poison", 0, 0},
    {FIELD(bad_free),   OPTION_CHOICE,  "report",   NULL,    "ignore|report|abort", 0, 0},
    {FIELD(enabled),    OPTION_SWITCH,  "yes",      NULL,    "yes or no", 0, 0},
    {FIELD(pins),       OPTION_SWITCH,  "no",       NULL,    "yes or no", 0, 0},
    {FIELD(origins),    OPTION_SWITCH,  "no",       NULL,    "yes or no", 0, 0},
    {FIELD(origins_sample), OPTION_COUNT, "0",      NULL,    "a number from 0 to 1000000000", 0, 1000000000},
    {FIELD(crash_report), OPTION_SWITCH, "no",      NULL,    "yes or no", 0, 0},
    {FIELD(write_after_free), OPTION_CHOICE, "off", NULL,    "off|report|abort", 0, 0},
    {FIELD(stats),      OPTION_SWITCH,  "no",       NULL,    "yes or no", 0, 0},
    {FIELD(log),        OPTION_LOG,     "stderr",   NULL,    "stderr, syslog or a file's path", 0, 0},
    {FIELD(policy),     OPTION_CHOICE,  "tuned",    NULL,    "tuned|paper", 0, 0},
    {FIELD(threshold),  OPTION_PERCENT, "15%",      "15%",   "a percentage from 0.1% to 90%", 10, 9000},
    {FIELD(floor),      OPTION_SIZE,    "1M",       NULL,    "a size from 0 to 64G", 0, 64 * GIB},
    {FIELD(pacing),     OPTION_SWITCH,  "yes",      "no",    "yes or no", 0, 0},
    {FIELD(unmap),      OPTION_SIZE,    "128K",     "16K",   "a size of 16K or more, or off", 16 * KIB, SIZE_OFF},
    {FIELD(purge),      OPTION_CHOICE,  "sweep",    "sweep", "decay|sweep", 0, 0},
    {FIELD(reuse),      OPTION_SWITCH,  "yes",      "no",    "yes or no", 0, 0},
    {FIELD(huge_pages), OPTION_SWITCH,  "no",       NULL,    "yes or no", 0, 0},
    {FIELD(background), OPTION_SWITCH,  "yes",      NULL,    "yes or no", 0, 0},
    {FIELD(helpers),    OPTION_COUNT,   "6",        NULL,    "a number from 0 to 63", 0, MOST_HELPERS},
    {FIELD(cpus),       OPTION_COUNT,   "0",        NULL,    "a number from 0 to 4096", 0, 4096},
    {FIELD(scan),       OPTION_CHOICE,  "auto",     NULL,    "auto|portable", 0, 0},
    {FIELD(seccomp),    OPTION_CHOICE,  "cautious", NULL,    "cautious|trust", 0, 0},
#ifdef MINESWEEPER_STUDY
    {"zero",  offsetof(struct options, study_zero),  OPTION_SWITCH, "yes",  NULL, "yes or no", 0, 0},
    {"stage", offsetof(struct options, study_stage), OPTION_CHOICE, "full", NULL,
     "forward|zero|quarantine|concurrent|mark|full", 0, 0},
#endif
};
/* clang-format on */

const size_t option_table_rows = COUNT_OF(option_table);
