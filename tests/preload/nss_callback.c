/* A name service that calls back into the test. It also serves as a module that has TLS, and that
 * makes a sweep due while the loader is relocating it. */
#include <nss.h>
#include <stdlib.h>

void (*during_lookup)(void);
_Thread_local int lookups;

static void count_lookup(void) {
    lookups++;
}

__attribute__((used)) static void (*churn_and_resolve(void))(void) {
    for (int i = 0; i < 10000; i++) {
        void *volatile block = malloc(800);
        free(block);
    }
    return count_lookup;
}

__attribute__((visibility("hidden"), ifunc("churn_and_resolve"))) void note_lookup(void);

enum nss_status _nss_callback_initgroups_dyn(void) {
    note_lookup();
    during_lookup();
    return NSS_STATUS_NOTFOUND;
}
