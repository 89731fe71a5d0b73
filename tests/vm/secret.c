/* secret SCENARIO keep|drop SWEEPS: the only pointer to a freed block lies in memfd_secret memory,
 * which the kernel refuses to read on anyone's behalf. */
#include <sys/syscall.h>

#include "paging.h"
#include "verdict.h"

/* Older headers lack it. The number is the same on every architecture. */
#ifndef SYS_memfd_secret
#define SYS_memfd_secret 447
#endif

#define SECRET_BYTES (4 * PAGE)

static char *secret, *place;

static void plant_in_secret(void) {
    int file = syscall(SYS_memfd_secret, 0);
    if (file < 0 && errno == ENOSYS) skip("no memfd_secret: boot with secretmem.enable=1");
    CHECK(ftruncate(file, SECRET_BYTES) == 0);
    secret = mmap(NULL, SECRET_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(secret != MAP_FAILED);
    /* With untouched pages on both sides. */
    place = secret + 2 * PAGE;
    plant_pointer(place);
}

SCENARIO(accessible) {
    plant_in_secret();
    report_verdict(NULL);
    check_still_planted(place);
}

static void check_page_is_not_mapped_yet(void) {
    CHECK(!is_in_page_tables(place));
}

SCENARIO(inherited) {
    plant_in_secret();
    report_verdict_in_child(check_page_is_not_mapped_yet);
    check_still_planted(place);
}

SCENARIO(inaccessible) {
    plant_in_secret();
    CHECK(mprotect(secret, SECRET_BYTES, PROT_NONE) == 0);
    report_verdict(NULL);
    CHECK(!is_readable(place));
    CHECK(mprotect(secret, SECRET_BYTES, PROT_READ) == 0);
    check_still_planted(place);
}
