/* The settings. They are read once, at start-up, and are read-only from then on. */
#pragma once

#include "arch/machine.h"
#include "base/text.h"

enum on_error { ON_ERROR_IGNORE, ON_ERROR_REPORT, ON_ERROR_ABORT };
enum freed_contents { FREED_ZERO, FREED_KEEP };
enum dangling_pointers { DANGLING_PIN, DANGLING_POISON };
enum policy_preset { POLICY_TUNED, POLICY_PAPER };
enum purge_time { PURGE_BY_DECAY, PURGE_EACH_SWEEP };
enum seccomp_attitude { SECCOMP_CAUTIOUS, SECCOMP_TRUSTING };
enum scan_choice { SCAN_FASTEST, SCAN_PORTABLE };

enum { MOST_HELPERS = 63, LOG_PATH_CAPACITY = 512, IN_FORCE_CAPACITY = 2048 };
#define SIZE_OFF UINT64_MAX

/* docs/options.md explains each. All numbers are one type so that one table can fill them.
 * The struct has its pages to itself, so that they can be made read-only. */
struct options {
    _Alignas(LARGEST_PAGE_BYTES) uint64_t mode;
    uint64_t tracker, freed, dangling;
    uint64_t enabled, bad_free, stats;
    uint64_t pins, origins, origins_sample, write_after_free, crash_report;
    uint64_t policy, threshold, floor, pacing, unmap, purge, reuse, huge_pages;
    uint64_t background, helpers, cpus, scan, seccomp;
    uint64_t study_zero, study_stage;
    bool needs_stops; /* For the mode, or to poison pointers. */
    char log[LOG_PATH_CAPACITY];
    uint64_t given; /* A bit for each row of option_table that the user has set. */
    char in_force[IN_FORCE_CAPACITY]; /* See config/options_in_force.h. */
};

extern HIDDEN struct options options;

/* Receives one line, without a prefix, for each thing that is wrong. */
typedef void options_complaint(const char *problem, void *context);

void options_set_defaults(struct options *target);
/* A bad key or value changes nothing. A NULL value stands for a key written alone. */
void options_set(struct options *target, struct slice key, struct slice value,
                 options_complaint *complain, void *context);
/* Reads key=value,key=value. */
void options_parse(struct options *target, const char *list, options_complaint *complain,
                   void *context);
bool options_was_given(const struct options *target, const char *name);
struct option_row;
bool options_has_default(const struct options *target, const struct option_row *row);
/* Gives the options that the user left alone the values of the chosen policy. */
void options_apply_policy(struct options *target);
/* The last step: turns off, with a complaint, each option that another one rules out. */
void options_settle(struct options *target, options_complaint *complain, void *context);
