ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src $(JEMALLOC_CFLAGS) \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLIBDIR='"$(libdir)"'
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra $(WERROR) $(PROBED_CFLAGS)

include_HEADERS = include/minesweeper.h
pkgconfig_DATA = minesweeper.pc
lib_LTLIBRARIES = libminesweeper.la

include src/arch/arch.am
include src/sources.am

# The compiler must not reason about the functions that we define, or merge one into another.
library_cflags = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables -fdata-sections \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free
# libgcc is static so that the standalone library needs only glibc.
# Sorting by alignment gathers the small variables, so that start-up writes to fewer pages.
library_ldflags = -Wc,-static-libgcc -Wl,-z,relro,-z,now,-z,defs,-z,nodelete,--sort-section=alignment \
	-Wl,--version-script=$(srcdir)/src/arch/$(ARCH)/plain_words.map
# No symbol is imported from jemalloc by name. libtool would move a plain flag away from the -l.
library_libs = $(bundled_ldflags) $(filter -L%,$(JEMALLOC_LIBS)) \
	-Wl,--push-state,--no-as-needed,-ljemalloc,--pop-state

libminesweeper_la_SOURCES = $(library_sources)
libminesweeper_la_CFLAGS = $(library_cflags)
libminesweeper_la_LDFLAGS = -version-info 0:0:0 $(library_ldflags) $(library_libs)

if STANDALONE
lib_LTLIBRARIES += libminesweeper-standalone.la
libminesweeper_standalone_la_SOURCES =
libminesweeper_standalone_la_LIBADD = $(libminesweeper_la_OBJECTS)
libminesweeper_standalone_la_DEPENDENCIES = $(libminesweeper_la_OBJECTS) \
	linked-jemalloc.o src/backend/linked_jemalloc.ld
libminesweeper_standalone_la_LDFLAGS = -avoid-version $(library_ldflags) -Wl,linked-jemalloc.o \
	-Wl,-T,$(srcdir)/src/backend/linked_jemalloc.ld
endif

# jemalloc as one object that shows only these symbols, as linked_NAME: see jemalloc_copy.c
# and linked_imports.c. Without its constructor, it starts only when we call it.
linked_symbols = malloc_conf mallctl mallctlnametomib mallctlbymib malloc_stats_print mallocx \
	rallocx xallocx sallocx nallocx dallocx sdallocx
linked_imports = exp log madvise mmap pthread_atfork pthread_key_create readlink round sbrk \
	sched_getaffinity secure_getenv syscall
linked-jemalloc.o: $(JEMALLOC_ARCHIVE) Makefile
	$(AM_V_GEN)$(CC) -r -nostdlib -Wl,--undefined=mallctl $(JEMALLOC_ARCHIVE) -o whole-$@
	$(AM_V_at)$(OBJCOPY) --remove-section='.init_array*' --rename-section=.bss=.linked_bss \
	  $(foreach name,$(linked_symbols) $(linked_imports),--redefine-sym=$(name)=linked_$(name)) \
	  $(linked_symbols:%=--keep-global-symbol=linked_%) whole-$@ $@

# The paper's partial versions, for the benchmark. Never installed; the -rpath makes it shared.
EXTRA_LTLIBRARIES = libminesweeper-study.la
libminesweeper_study_la_SOURCES = $(library_sources)
libminesweeper_study_la_CPPFLAGS = $(AM_CPPFLAGS) -DMINESWEEPER_STUDY
libminesweeper_study_la_CFLAGS = $(library_cflags)
libminesweeper_study_la_LDFLAGS = -avoid-version -rpath $(libdir) $(library_ldflags) $(library_libs)

EXTRA_PROGRAMS = scan-speed
scan_speed_SOURCES = scripts/scan_speed.c src/arch/scan_portable.c $(cpu_sources) $(scan_sources)
scan_speed_CFLAGS = $(AM_CFLAGS)

noinst_PROGRAMS = demo
demo_SOURCES = scripts/demo.c

all-local: $(lib_LTLIBRARIES)
	$(AM_V_at)$(MKDIR_P) lib
	$(AM_V_at)ln -sfn ../.libs/libminesweeper.so lib/minesweeper.so
	$(AM_V_at)ln -sfn $(JEMALLOC_LIBRARY) lib/jemalloc.so
if STANDALONE
	$(AM_V_at)ln -sfn ../.libs/libminesweeper-standalone.so lib/libminesweeper-standalone.so
endif

.PHONY: study
study: all libminesweeper-study.la scan-speed
	$(AM_V_at)ln -sfn ../.libs/libminesweeper-study.so lib/minesweeper-study.so

if BUNDLED_JEMALLOC
BUILT_SOURCES = bundled-jemalloc/lib/libjemalloc.so.2
# The first path serves the installed library, the second the one in the build folder.
bundled_ldflags = -Wl,-rpath,$(pkglibdir) -Wl,-rpath,'$$ORIGIN/../bundled-jemalloc/lib'

# Built from a copy, because jemalloc's configure script must be generated among its sources.
bundled-jemalloc/lib/libjemalloc.so.2:
	rm -rf bundled-jemalloc
	cp -R '$(JEMALLOC_SOURCE)/.' bundled-jemalloc
	rm -rf bundled-jemalloc/.git
	cd bundled-jemalloc && chmod -R u+w . && autoconf && \
	  ./configure --quiet CC='$(CC)' CXX='$(CXX)' --disable-doc $(JEMALLOC_FLAGS) \
	    --with-version=5.3.0-0-g54eaed1d8b56b1aa528be3bdd1877e59c56fa90c && \
	  $(MAKE) $(AM_MAKEFLAGS) build_lib_shared lib/libjemalloc_pic.a

bundled-jemalloc/lib/libjemalloc_pic.a: bundled-jemalloc/lib/libjemalloc.so.2

install-exec-local:
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	$(INSTALL) bundled-jemalloc/lib/libjemalloc.so.2 '$(DESTDIR)$(pkglibdir)'

uninstall-local:
	rm -f '$(DESTDIR)$(pkglibdir)/libjemalloc.so.2'
endif

CLEANFILES = $(EXTRA_LTLIBRARIES) $(EXTRA_PROGRAMS) linked-jemalloc.o whole-linked-jemalloc.o

clean-local:
	rm -rf lib bundled-jemalloc

EXTRA_DIST = LICENSE README.md .clang-format .clang-tidy .dockerignore \
	src/arch/aarch64/plain_words.map src/arch/x86_64/plain_words.map src/backend/linked_jemalloc.ld

# Whole folders, less what a build or a test run leaves in them.
dist-hook:
	cd '$(srcdir)' && find $(notdir $(wildcard $(addprefix $(srcdir)/,docs packaging scripts spec_confs tests debian Dockerfile))) \
	    \( -name '.*_cache' -o -name __pycache__ -o -name .deps -o -name .libs \) -prune -o \
	    -type f \( ! -perm -u+x -o -name '*.*' -o -exec grep -qI . {} \; \) ! -name .dirstamp \
	    ! -name '*.o' ! -name '*.l[oa]' ! -name '*.log' ! -name '*.trs' -print | \
	  tar -cf - -T - | tar -xf - --skip-old-files -C '$(abs_builddir)/$(distdir)'

include packaging/packaging.am
include src/cli/cli.am
include tests/tests.am
