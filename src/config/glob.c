#include "config/glob.h"

#include <string.h>

/* Returns the end of the set that starts at `set`, or NULL if it is never closed. */
static const char *match_set(const char *set, const char *end, unsigned char character,
                             bool *matched) {
    bool negated = set < end && (*set == '!' || *set == '^'), listed = false;
    set += negated;
    for (const char *first = set; set < end; set++) {
        if (*set == ']' && set != first) {
            *matched = listed != negated;
            return set + 1;
        }
        unsigned char lowest = *set;
        if (end - set > 2 && set[1] == '-' && set[2] != ']') set += 2;
        listed |= character >= lowest && character <= (unsigned char)*set;
    }
    return NULL;
}

/* Returns what follows the pattern's first element, or NULL if that rejects the character. */
static const char *match_one(const char *pattern, const char *end, char character) {
    if (pattern == end) return NULL;
    bool matched = *pattern == '?' || *pattern == character;
    const char *rest = *pattern == '[' ? match_set(pattern + 1, end, character, &matched) : NULL;
    if (!matched) return NULL;
    return rest != NULL ? rest : pattern + 1;
}

/* Only the latest star is ever retried, so no pattern takes exponential time. */
bool glob_matches(struct slice pattern, const char *text) {
    const char *next = pattern.start, *end = next + pattern.length;
    const char *after_star = NULL, *retry = NULL;
    for (;;) {
        if (next < end && *next == '*') {
            after_star = ++next;
            retry = text;
        } else if (*text == '\0') {
            return next == end;
        } else if ((next = match_one(next, end, *text++)) == NULL) {
            if (after_star == NULL) return false;
            next = after_star;
            text = ++retry;
        }
    }
}

bool glob_is_literal(struct slice pattern) {
    for (size_t i = 0; i < pattern.length; i++)
        if (strchr("*?[", pattern.start[i]) != NULL) return false;
    return true;
}
