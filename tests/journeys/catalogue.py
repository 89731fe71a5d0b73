"""The kinds of place that the interpreter knows, and what the guarantee says of each."""

from dataclasses import dataclass
from mmap import PAGESIZE

from arch import machine

# Small, as long as the smallest page, large, and large enough to be sealed when freed.
VICTIM_BYTES = (176, 4096, 20_000, 200_000)
# For bits 47 to 63.
TAGS = {"bit_47": 1, "top_byte": 0x5A << 9, "nan_box": 0x1FFF9, "all_bits": 0x1FFFF}

BLOCK_BYTES = ("32", "1024", "8192", "40960", "262144")
WHOLE_PAGES_BYTES = (str(2 * PAGESIZE), str(10 * PAGESIZE), "262144")
MAPPING_BYTES = (str(2 * PAGESIZE), "262144", "16777216")
PROTECTIONS = ("", "readonly", "none")
ROUTES = ("", "syscall")
CALLEE_SAVED = tuple(str(index) for index in range(machine.CALLEE_SAVED_REGISTERS))


@dataclass(frozen=True)
class Kind:
    name: str
    # A step takes one part from each of these.
    parts: tuple = ()
    # Whether the library sees the pointer go, so that the default mode needs no wait.
    accounted: bool = False
    survives_fork: bool = True
    # False if the program has only one such place, so that it cannot hop from one to another.
    repeatable: bool = True
    moves: tuple = ()


def resizes(*verbs, sizes=BLOCK_BYTES):
    return tuple(f"{verb}:{size}" for verb in verbs for size in sizes)


def mapping(name, **how):
    return Kind(name, (MAPPING_BYTES, PROTECTIONS, ROUTES), accounted=True, **how)


def container(name):
    return Kind(name, accounted=True, moves=resizes("resize"))


def blocked(name, *more):
    return Kind(name, (CALLEE_SAVED + more,), survives_fork=False)


def epoll(name, accounted=True):
    return Kind(name, accounted=accounted, moves=("dup_instance", "dup_watched", "reuse_number"))


OWN_MEMORY = [
    Kind(name)
    for name in ("global", "tls", "stack", "heap_field", "ballast", "private_page", "private_file")
]
SHARED_MEMORY = [Kind(name) for name in ("shared_page", "shared_file", "memfd", "memfd_secret")]
OTHER_THREADS = [Kind(name, survives_fork=False) for name in ("other_stack", "other_tls")]
BLOCKS = [
    *(Kind(name, (BLOCK_BYTES,), accounted=True) for name in ("free", "delete", "realloc_shrink")),
    Kind("free_pages", (WHOLE_PAGES_BYTES, PROTECTIONS), accounted=True),
]
MAPPINGS = [
    *map(mapping, ("munmap", "munmap_shared", "mmap_fixed", "mremap_shrink", "mremap_onto")),
    *map(mapping, ("madv_dontneed", "madv_free", "madv_remove", "shmdt")),
    mapping("sbrk", repeatable=False),
    Kind("dlclose", accounted=True, repeatable=False),
]
STANDARD_CONTAINERS = [container(name) for name in ("vector", "deque", "unordered_map")]
CONTAINERS = [
    container("realloc"),
    *STANDARD_CONTAINERS,
    mapping("mremap", moves=resizes("resize", "relocate", sizes=MAPPING_BYTES)),
]
EPOLL = [
    *map(epoll, ("epoll_del", "epoll_close_watched", "epoll_close_instance")),
    epoll("epoll_mod", accounted=False),
]
TIMER = Kind("timer", survives_fork=False)
# So any victim can be their buffer, even a sealed one.
WAKE_WITHOUT_WRITING = ("read", "recv", "accept", "fgets", "syscall_read")
BLOCKED = [
    *(blocked(name, "argument") for name in WAKE_WITHOUT_WRITING),
    *map(blocked, ("send", "poll", "epoll_wait", "getc", "flock", "sigwait", "waitpid")),
    *map(blocked, ("pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock")),
    *map(blocked, ("pthread_cond_wait", "pthread_barrier_wait", "pthread_join")),
    *map(blocked, ("sem_wait", "syscall_futex")),
]
# Only the mostly concurrent mode promises these.
RUNNING = [
    Kind(name, survives_fork=False)
    for name in ("spinning_register", "spinning_vector_register", "allocating_register")
]
