#include "diagnose/crash_report.h"

#include "arch/cpu.h"
#include "diagnose/dying.h"
#include "diagnose/own_subject.h"
#include "elf/libc.h"
#include "inspect/evidence.h"
#include "os/syscall.h"
#include "telemetry/message.h"

#define STACK_BYTES (256 * KIB)
#define LONGEST_SEARCH_NS (2 * NS_PER_S)

/* The program's stack may be nearly used up. This one is also no root, so copies on it are not
 * taken for the program's pointers. */
static uintptr_t stack_top;

static const siginfo_t *crash_information;
static const ucontext_t *crash_context;

bool crash_report_start(void) {
    void *stack = layout_extend_store(STORE_CRASH_STACK, STACK_BYTES);
    stack_top = (uintptr_t)stack + STACK_BYTES;
    return stack != NULL;
}

static void write_report(void) {
    struct registers registers = registers_of_context(crash_context);
    struct fault fault;
    struct evidence evidence;
    fault_find(&fault, os_thread_id(), crash_information, &registers);
    fault_report(&fault);
    evidence_gather(&evidence, &fault, os_now_ns() + LONGEST_SEARCH_NS);
    evidence_report(&evidence, &fault);
}

static void report_on_own_stack(void) {
    dying_begin(crash_information->si_signo);
    own_subject_avoid_loader(libc_loader_is_locked_by_other());
    message_limit_waiting(true);
    cpu_open_protection_keys();
    if (!dying_try(write_report))
        message_say("the crash report ends here: it met memory that could not be read");
    /* The parent of a vfork child lives on with these. */
    own_subject_avoid_loader(false);
    message_limit_waiting(false);
}

void crash_report(const siginfo_t *information, const ucontext_t *context) {
    crash_information = information;
    crash_context = context;
    cpu_call_on_stack(report_on_own_stack, stack_top);
}
