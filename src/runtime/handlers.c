#include "runtime/handlers.h"

#include "diagnose/crash.h"
#include "elf/libc.h"
#include "os/deferral.h"
#include "runtime/runtime.h"
#include "stop/stop_signal.h"

static atomic_bool set_early[NSIG];

void handlers_watch(int number) {
    if (number <= 0 || number >= NSIG || number == STOP_SIGNAL) return;
    deferral_note_handler();
    if (runtime_state == RUNTIME_NEW) set_early[number] = true;
    crash_stand_in(number);
    if (stops_happen()) stop_signal_watch_handler(number, libc_span());
}

void handlers_start(void) {
    for (int number = 1; number < NSIG; number++)
        if (set_early[number]) handlers_watch(number);
}
