/* Recognises the stream that systemd gives a service for its output, under any seccomp filter. */
#pragma once

#include "base/compiler.h"

/* Takes the value of JOURNAL_STREAM, which is DEVICE:INODE, or NULL. */
void journal_note_stream(const char *identity);
/* For standard output or error. Ask each time: the program may have put another file there. */
bool journal_is_at(int descriptor);
