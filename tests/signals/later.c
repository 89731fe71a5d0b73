/* Preloaded after ours, like fakechroot: its wrappers call other wrapped functions by their public
 * names, and run whatever the program has put in `inside_wrapper`. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../arch/machine.h"

#pragma GCC visibility push(default)

extern void (*inside_wrapper)(void) __attribute__((weak));

static void run_hook(void) {
    if (&inside_wrapper != NULL && inside_wrapper != NULL) inside_wrapper();
}

int execve(const char *path, char *const words[], char *const variables[]) {
    run_hook();
    return (int)syscall(SYS_execve, path, words, variables);
}

int execv(const char *path, char *const words[]) {
    return execve(path, words, environ);
}

int execvp(const char *file, char *const words[]) {
    return execlp(file, words[0], words[1], NULL);
}

int setgid(gid_t group) {
    run_hook();
    return setregid(group, group);
}

pid_t _Fork(void) {
    run_hook();
    return (pid_t)syscall(FORK_CALL, SIGCHLD, 0, 0, 0, 0);
}
