AC_PREREQ([2.69])
AC_INIT([MineSweeper], [1.0.0], [], [minesweeper])
AC_CONFIG_SRCDIR([include/minesweeper.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*-linux-gnu | aarch64-*-linux-gnu], [],
  [AC_MSG_ERROR([MineSweeper runs only on x86-64 and AArch64 Linux with glibc, not on $host])])
AC_SUBST([ARCH], [$host_cpu])
AM_CONDITIONAL([ARCH_X86_64], [test "$ARCH" = x86_64])
AM_CONDITIONAL([ARCH_AARCH64], [test "$ARCH" = aarch64])

AS_IF([test -z "$CC"],
  [AC_CHECK_PROGS([any_compiler], [gcc cc clang])
   AS_IF([test -z "$any_compiler"],
     [AC_MSG_ERROR([no C compiler: install the packages gcc and libc6-dev])])])
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy])
m4_ifndef([LT_INIT], [m4_fatal([libtool is missing: install the package libtool])])
LT_INIT([disable-static])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])
PKG_INSTALLDIR

AC_CHECK_FUNC([_Fork], [],
  [AC_MSG_ERROR([glibc 2.34 or later is needed: the package libc6-dev of Debian 12 or Ubuntu 22.04])])

AC_ARG_WITH([bundled-jemalloc],
  [AS_HELP_STRING([--with-bundled-jemalloc@<:@=DIR@:>@],
    [build jemalloc from jemalloc-submodule, or from the sources in DIR])],
  [], [with_bundled_jemalloc=no])
AS_IF([test "$with_bundled_jemalloc" = no],
  [PKG_CHECK_MODULES([JEMALLOC], [jemalloc >= 5.3], [],
     [AC_MSG_ERROR([jemalloc 5.3 is missing: install the package libjemalloc-dev, or use --with-bundled-jemalloc])])
   JEMALLOC_LIBRARY=`$PKG_CONFIG --variable=libdir jemalloc`/libjemalloc.so.2
   JEMALLOC_ARCHIVE=`$PKG_CONFIG --variable=libdir jemalloc`/libjemalloc_pic.a
   AS_IF([test ! -f "$JEMALLOC_ARCHIVE"],
     [AC_MSG_WARN([$JEMALLOC_ARCHIVE is missing: for the standalone library, use --with-bundled-jemalloc])
      JEMALLOC_ARCHIVE=])],
  [AS_IF([test "$with_bundled_jemalloc" = yes], [with_bundled_jemalloc=$srcdir/jemalloc-submodule])
   AS_IF([test ! -f "$with_bundled_jemalloc/include/jemalloc/jemalloc.sh"],
     [AC_MSG_ERROR([no jemalloc sources in $with_bundled_jemalloc: run git submodule update --init --checkout])])
   JEMALLOC_SOURCE=`cd "$with_bundled_jemalloc" && pwd`
   JEMALLOC_CFLAGS='-isystem bundled-jemalloc/include'
   JEMALLOC_FLAGS="--build=$build --host=$host"
   dnl Left to itself, jemalloc would suit only the page size of the machine that builds it.
   AS_IF([test "$ARCH" = aarch64],
     [JEMALLOC_FLAGS="$JEMALLOC_FLAGS --with-lg-page=16 --with-lg-hugepage=21"])
   JEMALLOC_LIBS='-Lbundled-jemalloc/lib -ljemalloc'
   JEMALLOC_ARCHIVE=bundled-jemalloc/lib/libjemalloc_pic.a
   JEMALLOC_LIBRARY=../bundled-jemalloc/lib/libjemalloc.so.2])
AC_SUBST([JEMALLOC_FLAGS])
AC_SUBST([JEMALLOC_SOURCE])
AC_SUBST([JEMALLOC_LIBRARY])
AC_SUBST([JEMALLOC_ARCHIVE])
AM_CONDITIONAL([STANDALONE], [test -n "$JEMALLOC_ARCHIVE"])
AM_CONDITIONAL([BUNDLED_JEMALLOC], [test "$with_bundled_jemalloc" != no])

PKG_CHECK_MODULES([LIBELF], [libelf], [],
  [AC_MSG_ERROR([libelf is missing: install the package libelf-dev])])

PKG_CHECK_MODULES([LIBDW], [libdw], [],
  [AC_MSG_ERROR([libdw is missing: install the package libdw-dev])])
dnl A static archive, so the command decodes C++ names without needing libstdc++ to run.
AC_CHECK_LIB([supc++], [__cxa_demangle], [:],
  [AC_MSG_ERROR([libsupc++ is missing: install the package g++])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
  [have_cmocka=no
   AC_MSG_WARN([cmocka is missing: for make check, install the package libcmocka-dev])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_VAR([TEST_PYTHON], [a Python that has pytest, for make check])
AC_MSG_CHECKING([for a Python with pytest])
for candidate in "$TEST_PYTHON" /usr/bin/python3 python3 false; do
  "$candidate" -c 'import pytest' >/dev/null 2>&1 && break
done
TEST_PYTHON=$candidate
AC_MSG_RESULT([$TEST_PYTHON])
AS_IF([test "$TEST_PYTHON" = false],
  [AC_MSG_WARN([pytest is missing: for make check, install the package python3-pytest])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_DEFUN([PROBE_CFLAG],
  [AC_MSG_CHECKING([whether $CC accepts $1])
   saved_cflags=$CFLAGS
   CFLAGS="$CFLAGS -Werror $1"
   AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
     [AC_MSG_RESULT([yes]); PROBED_CFLAGS="$PROBED_CFLAGS $1"], [AC_MSG_RESULT([no])])
   CFLAGS=$saved_cflags])
PROBE_CFLAG([-fstack-protector-strong])
PROBE_CFLAG([-fstack-clash-protection])
PROBE_CFLAG([-fno-plt])
dnl Link-time optimisation would part the assembly stubs from the static functions that they call.
PROBE_CFLAG([-fno-lto])
dnl Landing pads and signed return addresses. A library without them turns BTI off for its own code.
dnl Not "standard", with which newer compilers would claim that our stubs suit a guarded control stack.
AS_IF([test "$ARCH" = aarch64], [PROBED_CFLAGS="$PROBED_CFLAGS -mbranch-protection=pac-ret+bti"])
AC_SUBST([PROBED_CFLAGS])

AC_CONFIG_FILES([Makefile minesweeper.pc:src/minesweeper.pc.in])
AC_OUTPUT
