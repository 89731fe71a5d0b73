/* inspect/subject.h for this process. Names take the loader's lock, so they are not for a sweep. */
#pragma once

#include <stdbool.h>

/* While this is set, nothing is said to be in a module. */
void own_subject_avoid_loader(bool avoids);
