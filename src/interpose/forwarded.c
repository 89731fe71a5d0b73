/* The calls of libc's that can sleep, and that need nothing from us but their caller's registers
 * saved. libc blocks without passing through any public name, so each way in must be listed.
 *
 * The number is how many arguments to save: up to the last that can point to a block.
 *
 * Two kinds of name are left out. One has an older version that behaves differently, unless its
 * whole family is here. The other is a plain word, such as `error`, `link` or `shutdown`, for a
 * call that seldom sleeps: a library's own variable of that name would be bound to our code. */
#include <string.h>

#include "interpose/blocking.h"
#include "interpose/registrations.h"
#include "registry/copies.h"

/* Runs at the first call of each name. */
__attribute__((used)) static void *find_target(const char *name) {
    void *next = runtime_next_symbol(name);
    /* vfork returns twice, so no wrapper can follow it. */
    if (strstr(name, "vfork") != NULL || strcmp(name, "pidfd_getfd") == 0) copies_stop_tracking();
    /* libc used to lack these, so a library may have functions of its own by the same names. */
    if (strcmp(name, "timer_create") == 0 && next_is_libc(next)) return registering_timer_create;
    if (strcmp(name, "timer_delete") == 0 && next_is_libc(next)) return registering_timer_delete;
    return next;
}

CPU_DEFINE_BLOCKING_ENTRIES(this_thread, find_target);

/* clang-format off */

/* Locks and threads. */
DEFINE_FORWARDED(1, pthread_mutex_lock, pthread_rwlock_rdlock, pthread_rwlock_wrlock,
    pthread_barrier_wait, pthread_barrier_destroy, pthread_spin_lock, pthread_once, sem_wait,
    mtx_lock, call_once);
DEFINE_FORWARDED(2, pthread_mutex_timedlock, pthread_rwlock_timedrdlock, pthread_rwlock_timedwrlock,
    mtx_timedlock, cnd_wait, thrd_join);
DEFINE_FORWARDED(3, pthread_mutex_clocklock, pthread_rwlock_clockrdlock, pthread_rwlock_clockwrlock,
    pthread_mutex_setprioceiling, cnd_timedwait);
DEFINE_FORWARDED(0, sched_yield, thrd_yield);
DEFINE_FORWARDED(2, dl_iterate_phdr);

/* Two families that changed in 2003, so that all their calls reach the same version. */
DEFINE_FORWARDED(0, pthread_cond_init, timer_settime, timer_gettime, timer_getoverrun, timer_create,
    timer_delete);
DEFINE_FORWARDED(1, pthread_cond_signal, pthread_cond_broadcast, pthread_cond_destroy, cnd_signal,
    cnd_broadcast, cnd_destroy);
DEFINE_FORWARDED(2, pthread_cond_wait);
DEFINE_FORWARDED(3, pthread_cond_timedwait);
DEFINE_FORWARDED(4, pthread_cond_clockwait);

/* Processes, signals and queues. */
DEFINE_FORWARDED(0, vfork, __vfork, lckpwdf, sigpause, __sigpause, __xpg_sigpause);
DEFINE_FORWARDED(1, wait, pclose, __wait, __poll, __sigsuspend);
DEFINE_FORWARDED(2, waitpid, mq_send, __waitpid, __nanosleep);
DEFINE_FORWARDED(3, wait3, waitid, aio_suspend, aio_suspend64, gai_suspend);
DEFINE_FORWARDED(4, wait4, mq_receive, getaddrinfo_a);
DEFINE_FORWARDED(5, mq_timedsend, mq_timedreceive, __select);

/* Descriptors. */
#if __GLIBC_PREREQ(2, 36)
DEFINE_FORWARDED(0, pidfd_getfd);
#endif
DEFINE_FORWARDED(0, flock, lockf, lockf64, fsync, fdatasync, syncfs, sync_file_range, ftruncate,
    ftruncate64, fallocate, fallocate64, posix_fallocate, posix_fallocate64, tcdrain, tcsendbreak,
    eventfd_write, __close);
DEFINE_FORWARDED(1, msync, getentropy);
DEFINE_FORWARDED(2, pread, pread64, __pread_chk, __pread64_chk, pwrite, pwrite64, preadv, preadv64,
    pwritev, pwritev64, vmsplice, eventfd_read,
    getdents64, klogctl, fstat, fstat64, fstatfs, fstatfs64, fstatvfs, fstatvfs64, __read, __write,
    __pread64, __pwrite64, __send, __connect);
DEFINE_FORWARDED(3, tcsetattr);
DEFINE_FORWARDED(4, copy_file_range);

/* Paths: a FIFO waits for its other end, and any path may wait for a server. */
DEFINE_FORWARDED(1, open, open64, __open_2, __open64_2, creat, creat64, euidaccess, chdir, chmod,
    chown, lchown, mkdir, mkfifo, rmdir, unlink, truncate64, mkstemp, mkstemp64, mkostemp,
    mkostemp64, mkdtemp, opendir, readdir, readdir64, closedir, shm_open, __open, __open64);
DEFINE_FORWARDED(2, openat, openat64, __openat_2, __openat64_2, faccessat, fchmodat, fchownat,
    mkdirat, unlinkat, stat64, lstat, lstat64, statfs, statfs64, statvfs, statvfs64, readlink,
    __readlink_chk, utimes, open_by_handle_at, scandir, scandir64);
DEFINE_FORWARDED(3, fstatat, fstatat64, readlinkat, symlinkat, utimensat, getxattr, lgetxattr,
    fgetxattr, setxattr);
DEFINE_FORWARDED(4, renameat, renameat2, linkat);
DEFINE_FORWARDED(5, statx);

/* Streams, which wait for their lock as well as their file. The inline functions call __uflow and
 * __overflow. A formatting call keeps its further arguments in memory. */
DEFINE_FORWARDED(0, getchar, getchar_unlocked, putchar, putchar_unlocked, getwchar,
    getwchar_unlocked, putwchar, putwchar_unlocked, fcloseall, _flushlbf, tmpfile, tmpfile64);
DEFINE_FORWARDED(1, getc, _IO_getc, fgetc, getc_unlocked, fgetc_unlocked, getw, getwc, fgetwc,
    getwc_unlocked, fgetwc_unlocked, __uflow, __underflow, __overflow, __wuflow, __wunderflow,
    __woverflow, gets, __gets_chk, puts, perror, fflush, fflush_unlocked, fclose, flockfile, feof,
    ferror, clearerr, fseek, fseeko, fseeko64, ftell, ftello, ftello64, setlinebuf, fwide, fopen,
    fopen64, getpass, printf, wprintf, scanf, wscanf, __isoc99_scanf, __isoc99_wscanf, herror,
    warnx);
DEFINE_FORWARDED(2, putc, _IO_putc, fputc, putc_unlocked, fputc_unlocked, putw, putwc, fputwc,
    putwc_unlocked, fputwc_unlocked, ungetc, ungetwc, fputs, fputs_unlocked, fputws,
    fputws_unlocked, fgetpos, fgetpos64, fsetpos, fsetpos64, setbuf, setbuffer, setvbuf, psignal,
    fprintf, dprintf, fwprintf, vprintf, vwprintf, __printf_chk, __wprintf_chk, fscanf, fwscanf,
    vscanf, vwscanf, __isoc99_fscanf, __isoc99_fwscanf, __isoc99_vscanf, __isoc99_vwscanf, syslog,
    psiginfo, vwarn, vwarnx);
DEFINE_FORWARDED(3, fgets, fgets_unlocked, fgetws, fgetws_unlocked, getline, freopen, freopen64,
    vfprintf, vdprintf, vfwprintf, __fprintf_chk, __dprintf_chk, __fwprintf_chk, __vprintf_chk,
    __vwprintf_chk, vfscanf, vfwscanf, __isoc99_vfscanf, __isoc99_vfwscanf, vsyslog, __syslog_chk);
DEFINE_FORWARDED(4, fread, fread_unlocked, fwrite, fwrite_unlocked, getdelim, __getdelim,
    __fgets_chk, __fgets_unlocked_chk, __fgetws_chk, __fgetws_unlocked_chk, __vfprintf_chk,
    __vdprintf_chk, __vfwprintf_chk, __vsyslog_chk);
DEFINE_FORWARDED(5, __fread_chk, __fread_unlocked_chk);
#if __GLIBC_PREREQ(2, 38)
DEFINE_FORWARDED(1, __isoc23_scanf, __isoc23_wscanf);
DEFINE_FORWARDED(2, __isoc23_fscanf, __isoc23_fwscanf, __isoc23_vscanf, __isoc23_vwscanf);
DEFINE_FORWARDED(3, __isoc23_vfscanf, __isoc23_vfwscanf);
#endif

/* Look-ups, which may ask a server. */
DEFINE_FORWARDED(0, getpwent, getgrent, getspent, getlogin);
DEFINE_FORWARDED(1, getspnam, getlogin_r, gethostbyname, gethostbyname2, gethostbyaddr, getpwnam,
    getpwuid, getgrnam, getgrgid);
DEFINE_FORWARDED(4, getaddrinfo, getgrouplist, res_query, res_search, res_send, res_nsend,
    getpwent_r, getgrent_r);
DEFINE_FORWARDED(5, getnameinfo, getpwnam_r, getpwuid_r, getgrnam_r, getgrgid_r, res_nquery,
    res_nsearch);
DEFINE_FORWARDED(6, gethostbyname_r, gethostbyname2_r, gethostbyaddr_r);

/* clang-format on */
