/* Lines for the user. Each goes out in one write, to where the log option says. */
#pragma once

#include "support/text.h"

/* Starts a line with our name, then `opening`. */
void message_begin(struct text *line, const char *opening);
void message_send(struct text *line);
void message_say(const char *sentence);
_Noreturn void message_fatal(const char *sentence);

/* Keeps a copy of stderr for reports at exit: many programs close it just before. */
void message_keep_stderr(void);
