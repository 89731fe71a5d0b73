#include "runtime/takeover.h"

#include "elf/modules.h"
#include "runtime/bootstrap.h"
#include "telemetry/message.h"
#include "telemetry/status_block.h"

bool takeover_detect(void) {
    void *(*our_malloc)(size_t) = module_symbol(module_own(), "malloc");
    void (*our_free)(void *) = module_symbol(module_own(), "free");
    /* While we start, our own code refuses this much. */
    void *block = our_malloc(BOOTSTRAP_AREA_BYTES + 1);
    if (block == NULL) return false;
    our_free(block);
    status_block.reason = STATUS_BLOCK_OTHER_MALLOC;
    message_say("this process is not protected: a tool such as valgrind has replaced malloc");
    return true;
}
