#include "interpose/exec.h"

#include <stdarg.h>
#include <unistd.h>

#include "interpose/blocking.h"
#include "stop/world.h"
#include "sweep/sweeper.h"

/* A vfork child gets no stop signal, and would leave stops forbidden in its parent. */
bool exec_begin(void) {
    if (!stops_happen() || !sweeper_owned_by_this_process()) return false;
    world_forbid_stops();
    return true;
}

void exec_end(bool began) {
    if (began) world_allow_stops();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come in parentheses. */
#define WITHOUT_STOPS(name, parameters, arguments)                                                 \
    EXPORT int name parameters {                                                                   \
        bool began = exec_begin();                                                                 \
        int result = NEXT_DEFINITION(name) arguments;                                              \
        exec_end(began);                                                                           \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef char *const *strings;

WITHOUT_STOPS(execv, (const char *path, strings words), (path, words))
WITHOUT_STOPS(execvp, (const char *file, strings words), (file, words))
WITHOUT_STOPS(execve, (const char *path, strings words, strings variables),
              (path, words, variables))
WITHOUT_STOPS(execvpe, (const char *file, strings words, strings variables),
              (file, words, variables))
WITHOUT_STOPS(fexecve, (int file, strings words, strings variables), (file, words, variables))
WITHOUT_STOPS(execveat, (int folder, const char *path, strings words, strings variables, int flags),
              (folder, path, words, variables, flags))

enum list_form { WITH_PATH, WITH_SEARCH, WITH_ENVIRONMENT };

static int exec_list(enum list_form form, const char *file, const char *first, va_list *rest) {
    va_list counting;
    va_copy(counting, *rest);
    size_t count = 0;
    for (const char *word = first; word != NULL; word = va_arg(counting, const char *)) count++;
    va_end(counting);
#pragma GCC diagnostic ignored "-Wvla" /* exec may not allocate, and the list has no limit. */
    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++) words[i] = va_arg(*rest, char *);
    if (form == WITH_SEARCH) return execvp(file, words);
    return form == WITH_PATH ? execv(file, words) : execve(file, words, va_arg(*rest, strings));
}

#define LIST_FORM(name, form)                                                                      \
    EXPORT int name(const char *file, const char *first, ...) {                                    \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, file, first, &rest);                                          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LIST_FORM(execl, WITH_PATH)
LIST_FORM(execlp, WITH_SEARCH)
LIST_FORM(execle, WITH_ENVIRONMENT)
