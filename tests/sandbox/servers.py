"""Servers on the host's loopback for the sandbox and `fetch` to talk to: a site, and an upstream proxy."""

import contextlib
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers["transfer-encoding"]:
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
        self.server.hits.append(self.path)
        self.server.requests.append((self.headers, body))
        status, headers, page = self.server.pages.get(self.path, (404, {}, b"no such page"))
        self.send_response(status)
        for name, value in {"content-type": "text/plain", "content-length": len(page), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(page)

    do_POST = do_HEAD = do_GET

    def do_CONNECT(self):
        """As an upstream proxy, it leads every tunnel to the one port in `behind`."""
        self.server.hits.append(self.path)
        self.server.requests.append((self.headers, b""))
        self.send_response(200 if self.server.behind else 403)
        self.end_headers()
        if self.server.behind:
            with socket.create_connection(("127.0.0.1", self.server.behind)) as far:
                threading.Thread(target=pump, args=(self.connection, far), daemon=True).start()
                pump(far, self.connection)

    def log_message(self, *args):
        pass


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


def serve(world, pages=None, *, certificate=None, behind=None):
    """A page is text, or (status, headers, bytes)."""
    site = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    site.pages = {
        path: (200, {}, page.encode()) if isinstance(page, str) else page for path, page in (pages or {}).items()
    }
    site.hits, site.requests, site.behind = [], [], behind
    site.port, site.host = site.server_port, f"127.0.0.1:{site.server_port}"
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        site.socket = context.wrap_socket(site.socket, server_side=True)
    threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
    world.sites.append(site)
    return site


def certify(world, name):
    path = world.home / "site.crt"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    subprocess.run(
        [*request.split(), *names, "-out", path, "-keyout", path.with_suffix(".key")], check=True, capture_output=True
    )
    return path


def resolve(monkeypatch, **names):
    """Stands in for DNS, so that no test asks a real one. Each name of `.test` has a list of answers, and the last
    repeats. Returns the names that were looked up."""
    asked, real = [], socket.getaddrinfo

    def getaddrinfo(host, *args, **options):
        if host not in ("127.0.0.1", "::1", "localhost"):
            asked.append(host)
            if not (answers := names.get(host.removesuffix(".test"))):
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
            host = answers.pop(0) if len(answers) > 1 else answers[0]
        return real(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked
