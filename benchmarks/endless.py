"""A front on loopback whose chat answers go on for a gigabyte each. It prints its URL."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GIGABYTE = 2**30
BLOCK = b" " * 2**16


class Endless(BaseHTTPRequestHandler):
    """Answers any GET with a model list, and any POST with a gigabyte of spaces."""

    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"object": "list", "data": [{"id": "model"}]}).encode())

    def do_POST(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        with suppress(OSError):  # The client is expected to hang up.
            for _ in range(GIGABYTE // len(BLOCK)):
                self.wfile.write(BLOCK)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
