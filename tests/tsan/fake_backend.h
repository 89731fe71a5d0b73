/* Stands in for the backend. It has slabs only. */
#pragma once

#include "backend/backend.h"

/* How many slabs have been taken and returned so far. */
extern _Atomic size_t slabs_taken, slabs_returned;
