import gzip
import http.client
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from software_support import EACH_MODE_AND_POLICY, HOST, accepts, free_port
from steps import output_of, require, wait_until

PAGE = " ".join(str(number**3) for number in range(1000))


def configure(folder, port, generation):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; worker_processes 2; pid nginx.pid; error_log stderr notice;
        env MINESWEEPER_OPTIONS;
        events {{}}
        http {{
            access_log access.log; default_type text/html; gzip on;
            add_header Generation {generation};
            {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{ listen {HOST}:{port}; root {folder}; }}
        }}
    """)


def generation_served(port):
    with closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request("GET", "/page", headers={"Accept-Encoding": "gzip"})
        response = connection.getresponse()
        assert gzip.decompress(response.read()).decode() == PAGE
        return int(response.headers["Generation"])


@EACH_MODE_AND_POLICY
def test_nginx_reloads_under_load(protected):
    nginx, wrk = require("nginx", "nginx"), require("wrk", "wrk")
    folder, port = protected.folder, free_port()
    (folder / "page").write_text(PAGE)
    (folder / "page").chmod(0o644)
    configure(folder, port, 1)
    argv = [nginx, "-p", folder, "-c", "nginx.conf"]
    load = [wrk, "-t1", "-c16", "-d2s", "-H", "Accept-Encoding: gzip", f"http://{HOST}:{port}/page"]

    def requests_logged():
        return (folder / "access.log").read_text().count("\n")

    with (
        protected.server(argv, lambda: accepts(port), stop=signal.SIGQUIT) as master,
        ThreadPoolExecutor() as background,
    ):
        assert generation_served(port) == 1
        under_way = background.submit(output_of, load)
        wait_until(lambda: requests_logged() > 200, "the load")
        configure(folder, port, 2)
        master.send_signal(signal.SIGHUP)
        wait_until(lambda: protected.server_output().count("exited with") == 2, "the reload")
        assert generation_served(port) == 2
        # The old workers close their idle connections, which wrk counts as socket errors.
        assert "Non-2xx" not in under_way.result()
        assert not re.search("Non-2xx|Socket errors", output_of([*load, "-d1s"]))

    exits = re.findall(r"worker process (\d+) exited (.*)", protected.server_output())
    assert [how for _, how in exits] == ["with code 0"] * 4
    sweeps = [protected.counters_of(worker)["sweeps"] for worker, _ in exits]
    assert max(sweeps[:2]) > 0 and max(sweeps[2:]) > 0
    protected.check(sweeping=2)
