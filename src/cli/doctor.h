/* The parts of `doctor`. Each prints its findings. */
#pragma once

#include "cli/program.h"

/* A note costs time or memory at worst. A failure makes the command's status 1. */
enum finding { FINDING_OK, FINDING_NOTE, FINDING_FAILURE };

void doctor_say(enum finding finding, const char *topic, const char *text);

void doctor_check_machine(const char *library);
/* With a program, also lists the settings that apply to it. A NULL path is the default file. */
void doctor_check_config(const char *path, const struct program *program);
