"""The contestants that go through the HTTP API and the dashboard."""

import contextlib
import http.client
import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .contestants import Timing
from .lab import Site
from .processes import BenchError, free_port, is_listening

GIGABYTE = 10**9


@dataclass(frozen=True)
class Server:
    site: Site
    port: int
    token: str

    def ask(self, method: str, path: str, body: Iterable[bytes] | None = None, length: int = 0) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Length": str(length)}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, blocksize=2**20)) as connection:
            try:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                answer = reply.read()
            except http.client.HTTPException as error:
                raise BenchError(f"{method} {path} broke off: {error!r}") from None
        if reply.status >= 400:
            raise BenchError(f"{method} {path} gave {reply.status}: {answer.decode(errors='replace')}")
        return answer

    def send(self, body: Iterable[bytes], length: int, options: str = "") -> str:
        """Gives the import's path in the dashboard."""
        answer = self.ask("POST", f"/api/imports?target={self.site.job.target}{options}", body, length)
        return f"/imports/{json.loads(answer)['id']}"

    def send_file(self, options: str) -> str:
        with self.site.file.open("rb") as file:
            return self.send(file, self.site.file.stat().st_size, options)

    def require_completed(self, path: str) -> None:
        summary = json.loads(self.ask("GET", f"/api{path}"))
        if summary["status"] != "completed":
            raise BenchError(f"the uploaded import is {summary['status']}: {summary['error']}")


@contextlib.contextmanager
def _up(site: Site) -> Iterator[Server]:
    site.run([site.rowlift, "user", "add", "bench"], stdin="only for this one turn\n")
    token = site.run([site.rowlift, "token", "create", "bench"]).output.strip()
    port = free_port()
    site = site.with_env(ROWLIFT_LISTEN=f"127.0.0.1:{port}")
    with site.background([site.rowlift, "up"], lambda _: is_listening(port)):
        yield Server(site, port, token)


def upload(site: Site, watchers: int = 0) -> Timing:
    """From the first byte sent to a running `rowlift up`, to the last of the import's events."""
    with ThreadPoolExecutor(watchers + 1) as pool, _up(site) as server:

        def watch(path: str) -> None:
            server.ask("GET", path)
            server.ask("GET", f"{path}/progress")

        start = time.perf_counter()
        path = server.send_file("&start=true")
        watching = pool.map(watch, [path] * watchers)
        server.ask("GET", f"/api{path}/events")
        seconds = time.perf_counter() - start
        list(watching)
        server.require_completed(path)
    return Timing(seconds)


def watched(site: Site) -> Timing:
    """The same, while 100 people open the import's page and follow its progress."""
    return upload(site, watchers=100)


def start_button(site: Site) -> Timing:
    """From the press of the review page's button to the last byte of the result page."""
    with _up(site) as server:
        path = server.send_file("&check=true")
        server.ask("GET", f"/api{path}/events")
        start = time.perf_counter()
        server.ask("POST", f"{path}/start")
        while b'id="result"' not in server.ask("GET", path):
            server.ask("GET", f"{path}/progress")
        seconds = time.perf_counter() - start
        server.require_completed(path)
    return Timing(seconds)


def preview(site: Site) -> Timing:
    """From the last byte sent of a 1 GB file, the job's rows over and over, to the last byte of the columns page."""
    header, rows = site.file.read_bytes().split(b"\n", 1)
    pieces = [header + b"\n", *[rows] * (GIGABYTE // len(rows) + 1)]
    sent_at = []

    def body() -> Iterator[bytes]:
        yield from pieces
        sent_at.append(time.perf_counter())

    with _up(site) as server:
        server.ask("GET", server.send(body(), sum(map(len, pieces))) + "/columns")
        return Timing(time.perf_counter() - sent_at[0])
