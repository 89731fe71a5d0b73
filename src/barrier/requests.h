/* Ranges that program threads are about to erase, and that the sweeping thread reads for them. It
 * has the descriptors that tell which pages hold data, and that read protected ones. */
#pragma once

#include "base/compiler.h"

/* Returns once the pages have been scanned, or the marking is over. */
void requests_submit(struct span pages);
void requests_await_end(void);

/* The rest is for the sweeping thread. */
void requests_open(void);
void requests_close(void);

/* Call often. Serving takes at most half of the time, so that the marking always ends. */
typedef void request_server(struct span pages, void *context);
void requests_serve(request_server *serve, void *context);

void requests_reset_in_child(void);
