#include "inspect/description.h"

#include "heap/slab.h"
#include "inspect/records.h"
#include "space/poisoned.h"
#include "space/slots.h"

struct heap_description description;

_Static_assert(SLOT_COUNT == 35 && CLASS_COUNT == 43 && sizeof description == 208 &&
                   offsetof(struct slab, blocks) == 24 && sizeof(struct slab_word) == 16 &&
                   sizeof(struct large_block) == 16 && sizeof(struct origin_record) == 16 &&
                   sizeof(struct depot_entry) == 104 && sizeof(struct poisoned_block) == 32,
               "a change here needs a new HEAP_FORMAT");
