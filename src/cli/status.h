/* The forms in which `status` shows processes. */
#pragma once

#include "cli/process.h"
#include "telemetry/counters.h"

void status_as_page(const struct process *process);
void status_as_table(const struct process *processes, size_t count);
void status_as_json_object(const struct process *process);
void status_as_json_array(const struct process *processes, size_t count);
void status_as_prometheus(const struct process *processes, size_t count);
/* Reorders the processes. */
void status_as_prometheus_by_unit(struct process *processes, size_t count);

/* "unknown" for a value from a later release. */
const char *state_name(const struct counter_row *row, uint64_t value);
/* Whether the value is the state, or has the flag, with that index in the row's names. */
bool state_applies(const struct counter_row *row, uint64_t value, size_t index);
/* The row of a field of struct minesweeper_counters. */
#define COUNTER_ROW(field) counter_row_at(offsetof(struct minesweeper_counters, field))
const struct counter_row *counter_row_at(size_t offset);
/* Joined by the separator; empty if none is set. */
const char *flag_names(const struct counter_row *row, uint64_t value, const char *separator);

/* Writes a quoted string of valid UTF-8. The pattern writes a control character's code. */
void put_quoted(const char *text, const char *control_pattern);
/* NULL is written as null. A member starts with a comma. */
void put_json_text(const char *text);
void put_json_member(const char *key, const char *text);
