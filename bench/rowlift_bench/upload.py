"""The contestant that goes through the HTTP API."""

import contextlib
import http.client
import json
import time
from typing import BinaryIO

from .contestants import Timing
from .lab import Site
from .processes import BenchError, free_port, is_listening


def upload(site: Site) -> Timing:
    """From the first byte sent to a running `rowlift up`, to the last of the import's events."""
    site.run([site.rowlift, "user", "add", "bench"], stdin="only for this one turn\n")
    token = site.run([site.rowlift, "token", "create", "bench"]).output.strip()
    port = free_port()
    site = site.with_env(ROWLIFT_LISTEN=f"127.0.0.1:{port}")

    def ask(method: str, path: str, body: BinaryIO | None = None) -> bytes:
        headers = {"Authorization": f"Bearer {token}"}
        if body:
            headers["Content-Length"] = str(site.file.stat().st_size)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, blocksize=2**20)) as connection:
            try:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                answer = reply.read()
            except http.client.HTTPException as error:
                raise BenchError(f"{method} {path} broke off: {error!r}") from None
        if reply.status >= 300:
            raise BenchError(f"{method} {path} gave {reply.status}: {answer.decode(errors='replace')}")
        return answer

    with site.background([site.rowlift, "up"], lambda _: is_listening(port)), site.file.open("rb") as file:
        start = time.perf_counter()
        import_id = json.loads(ask("POST", f"/api/imports?target={site.job.target}&start=true", file))["id"]
        ask("GET", f"/api/imports/{import_id}/events")
        seconds = time.perf_counter() - start
        summary = json.loads(ask("GET", f"/api/imports/{import_id}"))
    if summary["status"] != "completed":
        raise BenchError(f"the uploaded import is {summary['status']}: {summary['error']}")
    return Timing(seconds)
