"""nginx with one worker. wrk gives the full load."""

import http.client
import os
import random
import re

from bench.measure.clients import CLIENT_LIMIT_S, HOST, Burst, client
from bench.measure.services.service import CLIENTS, Service
from bench.measure.workloads import words
from bench.project import BenchError

MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "m": 6e4}


class Nginx(Service):
    rounds = 24
    protocol = "http"
    gzip = False

    def command(self) -> list[str]:
        folder = self.folder
        (folder / "index.html").write_text(" ".join(words(random.Random(1), 500)))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        # Under root, nginx's worker must stay root to read the private scratch folder.
        (folder / "nginx.conf").write_text(f"""
            {"user root;" if os.geteuid() == 0 else ""}
            daemon off; worker_processes 1; pid nginx.pid; error_log stderr;
            events {{}}
            http {{
                access_log off; default_type text/html; gzip {"on" if self.gzip else "off"};
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{ listen {HOST}:{self.port}; root {folder}; }}
            }}
        """)
        return ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf"]

    def fill(self) -> None:
        pass

    def batch(self, number: int) -> bytes:
        fields = f"Host: {HOST}:{self.port}\r\nAccept-Encoding: gzip\r\n"
        return f"GET /index.html HTTP/1.1\r\n{fields}\r\n".encode()

    def burst(self) -> Burst:
        load = ("-t", 1, "-c", CLIENTS, "-d", "1s", "-H", "Accept-Encoding: gzip")
        # wrk takes no duration below a second, but reports as usual when it is interrupted.
        wrk = ("timeout", "--foreground", "--preserve-status", "-sINT", "0.28", "wrk", "--latency")
        return parse_wrk(client(*wrk, *load, f"http://{HOST}:{self.port}/index.html"))

    def answer(self) -> bytes:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=CLIENT_LIMIT_S)
        try:
            connection.request("GET", "/index.html", headers={"Accept-Encoding": "gzip"})
            return connection.getresponse().read()
        except (OSError, http.client.HTTPException) as error:
            raise BenchError(f"nginx did not serve its page: {error}") from None
        finally:
            connection.close()


class NginxGzip(Nginx):
    gzip = True


def parse_wrk(output: str) -> Burst:
    if errors := re.search(r"(Socket errors|Non-2xx).*", output):
        raise BenchError(f"wrk reports {errors[0]}")
    found = re.search(
        r"99%\s+([\d.]+)(us|ms|s|m)\b.*?(\d+) requests in.*Requests/sec:\s+([\d.]+)",
        output,
        re.DOTALL,
    )
    if not found or int(found[3]) == 0:
        raise BenchError(f"wrk completed no request: {output[-200:]!r}")
    requests = int(found[3])
    return Burst(requests, requests / float(found[4]), float(found[1]) * MILLISECONDS[found[2]])
