/* Where a server's reply ends, in each protocol that load speaks. */
#ifndef BENCH_REPLIES_H
#define BENCH_REPLIES_H

#include <stddef.h>

/* The length of the first reply in `data`, or 0 if it is incomplete. An error reply ends the
 * program. data[size] must be NUL. */
typedef size_t reply_parser(const char *data, size_t size);

/* For resp, http, memcached or postgresql; otherwise NULL. */
reply_parser *reply_parser_named(const char *protocol);

#endif
