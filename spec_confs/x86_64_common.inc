# SPEC CPU2006 with gcc on x86-64 Linux: what the three x86_64_*.cfg files share.
# Covers the 19 C and C++ benchmarks. Not for reportable results: some flags below are set for
# single benchmarks, and SPEC's run rules do not count them as portability flags.

tune                 = base
output_format        = text
reportable           = 0
ignore_errors        = 1
check_version        = 0
use_submit_for_speed = 1

# The sources predate the defaults of today's gcc: they need the older standards and common
# symbols, and they break the aliasing rules and read past arrays in loops.
default=default=default=default:
CC          = gcc -std=gnu89 -fcommon
CXX         = g++ -std=gnu++98
OPTIMIZE    = -O2 -fno-strict-aliasing -fno-aggressive-loop-optimizations
PORTABILITY = -DSPEC_CPU_LP64

400.perlbench=default=default=default:
CPORTABILITY = -DSPEC_CPU_LINUX_X64

447.dealII=default=default=default:
CXXPORTABILITY = -fpermissive -include cstddef -include cstdlib -include cstring

462.libquantum=default=default=default:
CPORTABILITY = -DSPEC_CPU_LINUX

464.h264ref=default=default=default:
CPORTABILITY = -fsigned-char

482.sphinx3=default=default=default:
CPORTABILITY = -fsigned-char

483.xalancbmk=default=default=default:
CXXPORTABILITY = -DSPEC_CPU_LINUX -fpermissive -include cstring
