"""A loopback server that stands in for the datasets' hosts, with faults on demand."""

import hashlib
import io
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, server = self.path.rpartition("/")[2], self.server
        if name not in server.files:
            return self.send_error(404)
        data = server.files[name]
        server.tokens.add(self.headers.get("Authorization"))
        if server.faults.get(name, [None])[:1] == ["busy"]:
            server.faults[name].pop(0)
            return self.answer(429, b"", {"Retry-After": 7})
        if "/resolve/" in self.path:  # Hugging Face declares the digest, and redirects to its storage.
            linked = {"X-Linked-ETag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Linked-Size": len(data)}
            storage = f"http://localhost:{server.server_port}/cdn/{name}"
            return self.answer(302, b"", linked | {"Location": storage, "X-Repo-Commit": "a" * 40})
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.requests.append((name, start))
        fault = server.faults[name].pop(0) if server.faults.get(name) else None
        if fault == "corrupt":
            data = data[: len(data) // 2] + bytes(8) + data[len(data) // 2 + 8 :]
        if fault == "no ranges":
            start = 0
        if start >= len(data):
            return self.answer(416, b"")
        return self.answer(206 if start else 200, data[start:], cut=fault == "cut")

    do_HEAD = do_GET

    def answer(self, status, body, headers=None, cut=False):
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@contextmanager
def mirror(files, **faults):
    """`faults` lists, by file name, what goes wrong with each request in turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests, server.tokens = files, faults, [], set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
