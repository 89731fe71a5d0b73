"""A server's CPU and memory, read from processes that say what they have used."""

import contextlib
import subprocess
import sys

import psutil
import pytest
from bench.measure import server_memory
from bench.measure.cpu_meter import CpuMeter
from bench.results import MEAN_ANONYMOUS, MEAN_RSS

PRELUDE = """
import mmap, os, sys, threading, time

def burn(name, then=lambda: None):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    while time.thread_time_ns() < 50_000_000:
        pass
    then()

def burn_and_stay(name):
    done = threading.Event()
    stay = lambda: (time.sleep(0.001), done.set(), threading.Event().wait())
    threading.Thread(target=burn, args=(name, stay), daemon=True).start()
    done.wait()

def burn_and_exit(name):
    thread = threading.Thread(target=burn, args=(name,))
    thread.start()
    thread.join()

def in_child(work):
    if os.fork() == 0:
        work()
        os._exit(0)

for line in sys.stdin:
    exec(line)
    print(flush=True)
"""
BURNT_NS = 50_000_000
TICK_NS = 10_000_000


class Puppet:
    def __init__(self, child):
        self.child = child

    def run(self, line):
        print(line, file=self.child.stdin, flush=True)
        assert self.child.stdout.readline() == "\n"

    def tree(self):
        parent = psutil.Process(self.child.pid)
        return [parent, *parent.children(recursive=True)]


@pytest.fixture
def puppet():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PRELUDE], **pipes) as child:
        puppet = Puppet(child)
        puppet.run("pass")
        yield puppet
        for process in puppet.tree():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def test_cpu_is_split_by_the_names_of_threads(puppet):
    meter = CpuMeter()
    puppet.run("burn_and_stay('worker')")
    lap = meter.lap(puppet.tree())
    assert lap.program_ns >= BURNT_NS and lap.sweeper_ns == 0
    puppet.run("burn_and_stay('ms-sweeper'); burn_and_stay('ms-helper')")
    assert meter.lap(puppet.tree()).sweeper_ns >= 2 * BURNT_NS


def test_laps_add_up_to_the_whole(puppet):
    meter = CpuMeter()
    laps = []
    for name in ("ms-sweeper", "worker", "ms-helper"):
        puppet.run(f"burn_and_stay({name!r})")
        laps.append(meter.lap(puppet.tree()))
    whole = CpuMeter().lap(puppet.tree())
    assert sum(lap.sweeper_ns for lap in laps) <= whole.sweeper_ns
    assert 3 * BURNT_NS <= sum(map(sum, laps)) <= sum(whole)


def test_threads_and_children_that_have_exited_still_count(puppet):
    meter = CpuMeter()
    meter.lap(puppet.tree())
    puppet.run("burn_and_exit('worker')")
    assert meter.lap(puppet.tree()).program_ns >= BURNT_NS
    puppet.run("in_child(lambda: burn('backend')); os.wait()")
    assert meter.lap(puppet.tree()).program_ns >= BURNT_NS - 2 * TICK_NS


def test_a_process_that_exits_before_it_is_read_is_passed_over(puppet):
    puppet.run("in_child(lambda: None)")
    tree = puppet.tree()
    puppet.run("os.wait()")
    assert len(tree) == 2
    assert CpuMeter().lap(tree).program_ns > 0
    assert server_memory.each_page_once([each.pid for each in tree])[MEAN_RSS] > 0


def test_shared_pages_count_once(puppet):
    def measure():
        pids = [process.pid for process in puppet.tree()]
        return server_memory.summed(pids)[MEAN_RSS], server_memory.each_page_once(pids)

    _, before = measure()
    puppet.run("shared = mmap.mmap(-1, 32 << 20); touch = lambda: shared.find(b'x', 0); touch()")
    puppet.run("read, write = os.pipe(); stay = lambda: (os.write(write, b'.'), time.sleep(60))")
    for _ in range(2):
        puppet.run("in_child(lambda: (touch(), stay())); os.read(read, 1)")
    summed, after = measure()
    assert summed > 3 * 32
    assert 32 <= after[MEAN_RSS] - before[MEAN_RSS] < 48
    assert after[MEAN_ANONYMOUS] - before[MEAN_ANONYMOUS] < 16
