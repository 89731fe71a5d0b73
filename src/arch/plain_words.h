/* A library may have a variable or a function of its own called `wait` or `poll`, and the loader
 * would bind it to our wrapper, which comes first. So the wrappers that are named by plain words
 * carry libc's version, and not as a default: only a reference to libc's function then finds them.
 *
 * Include this in each file that defines such a wrapper. plain_words.map declares the versions. */
#pragma once

#if defined __x86_64__
#define FIRST_LIBC_VERSION "GLIBC_2.2.5"
#elif defined __aarch64__
#define FIRST_LIBC_VERSION "GLIBC_2.17"
#endif

/* Not here: `read`, `write`, `open`, `close` and `fork`, which no library can take for itself
 * without breaking the rest of the process. */
__asm__(".irp name, accept, clone, connect, dup, flock, pause, poll, recv, select, send, signal, "
        "sleep, syslog, system, unlink, wait\n"
        ".symver \\name, \\name\\()@" FIRST_LIBC_VERSION ", remove\n"
        ".endr");
