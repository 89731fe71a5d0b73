/* Walks the candidates of a sweep, for diagnostics. */
#pragma once

#include "inspect/blocks.h"

/* In address order. Only for the thread that holds the cycle's lock. */
void survey_candidates(block_visitor *visit, void *context);
