#!/usr/bin/env python3
"""A tiny permission service: grants the learner role for each signed notification, and prints what it grants."""

import argparse
import base64
import hmac
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("workspaces", type=int, nargs="*", help="the ids of the workspaces that have a policy")
parser.add_argument("--port", type=int, default=8431)
settings = parser.parse_args()
if "GRANTS_SECRET" not in os.environ:
    parser.error("set GRANTS_SECRET to the secret that rowlift signs with")
key = base64.b64decode(os.environ["GRANTS_SECRET"].removeprefix("whsec_"))
seen, lock = set(), threading.Lock()


class Grants(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not self.is_signed(body):
            return self.answer(401, "bad signature")
        row = json.loads(body)["row"]
        if row["workspace_id"] not in settings.workspaces:
            return self.answer(403, f"workspace {row['workspace_id']} has no policy")
        with lock:
            # A notification may come twice, always with the same id.
            if self.headers["webhook-id"] not in seen:
                seen.add(self.headers["webhook-id"])
                print(f"granted learner to {row['email']} in workspace {row['workspace_id']}", flush=True)
        self.answer(200, "granted")

    def is_signed(self, body):
        stamp = self.headers.get("webhook-timestamp", "")
        signed = f"{self.headers['webhook-id']}.{stamp}.".encode() + body
        expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
        given = self.headers.get("webhook-signature", "").encode().split()
        is_recent = stamp.isdecimal() and abs(time.time() - int(stamp)) < 300
        return is_recent and any(hmac.compare_digest(expected, signature) for signature in given)

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", settings.port), Grants).serve_forever()
