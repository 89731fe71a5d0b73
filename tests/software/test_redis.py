from pathlib import Path

from software_support import EACH_MODE_AND_POLICY
from steps import output_of, require, wait_until

FILL = """
for i = 1, 20000 do redis.call('set', 'kept:' .. i, string.rep(i, i % 37 + 1)) end
"""
COUNT_INTACT = """
local intact = 0
for i = 1, 20000 do
  if redis.call('get', 'kept:' .. i) == string.rep(i, i % 37 + 1) then intact = intact + 1 end
end
return intact
"""


@EACH_MODE_AND_POLICY
def test_redis_saves_in_the_background_under_load(protected):
    server = require("redis-server", "redis-server")
    benchmark = require("redis-benchmark", "redis-tools")
    address = protected.folder / "socket"
    argv = [server, "--port", 0, "--unixsocket", address, "--save", ""]

    def ask(*command):
        return output_of(["redis-cli", "-e", "-s", address, *command]).strip()

    def load():
        shape = ["-n", 40000, "-P", 16, "-r", 20000, "-d", 300, "-t", "set,lpush,lpop,hset,zadd"]
        output_of([benchmark, "-s", address, "-q", *shape])

    with protected.server(argv, address.exists) as first:
        ask("eval", FILL, 0)
        load()
        # Slows the child, so that the load overlaps it.
        ask("config", "set", "rdb-key-save-delay", -10)
        assert ask("bgsave") == "Background saving started"
        load()
        wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info"), "the save")
        assert "rdb_last_bgsave_status:ok" in ask("info")
        assert ask("eval", COUNT_INTACT, 0) == "20000"
    assert protected.counters_of(first.pid)["sweeps"] >= 3

    with protected.server(argv, address.exists):
        wait_until(lambda: "\nloading:0" in ask("info"), "the saved data")
        assert ask("eval", COUNT_INTACT, 0) == "20000"
    protected.check()


def test_redis_gives_memory_back_when_told_to_purge(protected):
    address = protected.folder / "socket"
    argv = [require("redis-server", "redis-server"), "--port", 0, "--unixsocket", address]
    argv += ["--save", "", "--enable-debug-command", "yes"]

    def ask(*command):
        return output_of(["redis-cli", "-e", "-s", address, *command]).strip()

    def resident_mib(process):
        return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) // 256

    with protected.server(argv, address.exists) as server:
        ask("debug", "populate", 300000, "key", 300)
        full = resident_mib(server)
        ask("flushall")
        assert ask("memory", "purge") == "OK"
        assert resident_mib(server) < full / 3
    protected.check()
