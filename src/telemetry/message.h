/* Lines for the user. Each goes out in one write, to where the log option says. */
#pragma once

#include "config/options.h"

/* Starts a line with our name, then `opening`. */
void message_begin(struct text *line, const char *opening);
void message_send(struct text *line);
void message_say(const char *sentence);
_Noreturn void message_fatal(const char *sentence);
/* For a process that must die soon: a log that nobody reads holds it up for a second in all. */
void message_limit_waiting(bool limits);

/* The file that a log's pattern names in this process. */
void message_expand_log(const char *pattern, struct text *path);
/* Makes a relative path absolute, so that the log stays put when the program changes directory. */
void message_anchor_log(char log[LOG_PATH_CAPACITY]);
/* If the log is stderr, keeps a copy for reports at exit: many programs close it just before. */
void message_keep_stderr(void);
