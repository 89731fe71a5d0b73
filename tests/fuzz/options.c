#include "option_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *list = string_of(data, size);
    struct options parsed;
    options_set_defaults(&parsed);
    options_parse(&parsed, list, check_complaint, NULL);
    options_apply_policy(&parsed);
    check_options(&parsed);
    free(list);
    return 0;
}
