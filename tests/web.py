"""A web server on loopback, whose answers a test chooses."""

import threading
import time
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """`files` maps a path to its bytes, or to a function that answers. `log` has each path and its status."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.files, self.log, self.connections, self.delay = {}, [], 0, 0
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        pass  # a client that hangs up


class Answer(BaseHTTPRequestHandler):
    protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        time.sleep(self.server.delay)
        found = self.server.files.get(self.path, self.server.files.get(self.path.partition("?")[0]))
        if callable(found):
            with suppress(OSError):
                found(self)
        elif found is None:
            self.answer(404, b"no such thing")
        elif self.headers["If-None-Match"] == (etag := f'"{zlib.crc32(found)}"'):
            self.answer(304)
        else:
            self.answer(200, found, ETag=etag)

    def answer(self, status, body=b"", **headers):
        self.server.log.append((self.path.partition("?")[0], status))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        yield site
        site.shutdown()
