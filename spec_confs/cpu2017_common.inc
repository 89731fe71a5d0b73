# SPECspeed2017 with gcc 10 or later on x86-64 Linux: what the three cpu2017_*.cfg files share.
# Not for reportable results. `runcpu --threads=N` sets the number of OpenMP threads.

tune                 = base
output_format        = text
reportable           = 0
ignore_errors        = 1
check_version        = 0
use_submit_for_speed = 1

# 627.cam4_s overflows the default stack of an OpenMP thread.
preENV_OMP_STACKSIZE = 120M

# gcc 10 made errors of duplicate common symbols and mismatched Fortran arguments, and gcc 14 of
# the three C warnings named here.
default:
CC                 = gcc -std=gnu99 -fgnu89-inline -fcommon
CXX                = g++ -std=c++03
FC                 = gfortran -fallow-argument-mismatch
CC_VERSION_OPTION  = --version
CXX_VERSION_OPTION = --version
FC_VERSION_OPTION  = --version
OPTIMIZE           = -O2 -fno-strict-aliasing
EXTRA_OPTIMIZE     = -fopenmp -DSPEC_OPENMP
EXTRA_PORTABILITY  = -DSPEC_LP64
EXTRA_CFLAGS       = -Wno-implicit-int -Wno-implicit-function-declaration -Wno-incompatible-pointer-types

600.perlbench_s:
PORTABILITY = -DSPEC_LINUX_X64

621.wrf_s,628.pop2_s:
CPORTABILITY = -DSPEC_CASE_FLAG
FPORTABILITY = -fconvert=big-endian

623.xalancbmk_s:
PORTABILITY = -DSPEC_LINUX

627.cam4_s:
PORTABILITY = -DSPEC_CASE_FLAG
