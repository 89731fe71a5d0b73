/* The parts of `doctor`. Each prints its findings. */
#pragma once

#include "cli/doctor_outline.h"
#include "cli/program.h"

/* A note is a cost, or something that may be meant. A failure makes the command's status 1. */
enum finding { FINDING_OK, FINDING_NOTE, FINDING_FAILURE };

void doctor_say(enum finding finding, const char *topic, const char *text);
bool doctor_found_failure(void);

void doctor_check_machine(const char *library);
/* With a program, also lists the settings that apply to it. A NULL path is the default file. */
void doctor_check_config(const char *path, const struct program *program);

/* The parts of doctor_check_config: mistakes that the library reads without complaint. */
void doctor_check_permissions(const char *path);
void doctor_check_pattern(const struct section *section);
void doctor_check_opt_out(const struct section *section);
void doctor_check_log_in_file(const struct setting *setting);
void doctor_check_log_in_environment(const char *log);

/* Options that rule each other out: in the file alone, or once a program's sections and the
 * environment have been applied. Only the first place that has a conflict is named. */
void doctor_check_conflicts_in_file(const struct config_file *file, const struct section *first);
void doctor_check_conflicts_in_force(const struct config_file *file, const struct program *program);
