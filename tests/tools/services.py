"""Mock services for real tools: one HTTPS server for several hosts, and PostgreSQL's log-in."""

import http.server
import socketserver
import ssl
import struct
import subprocess
import threading
from pathlib import Path

from rig.world import ELSEWHERE

TRUSTED = Path("/etc/ssl/certs/ca-certificates.crt")
HOSTS = ["*.corp.example", "*.amazonaws.com", "*.s3.amazonaws.com"]


class Pages(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append((self.headers["Host"], self.path, self.headers["Authorization"], body))
        page = self.server.pages.get(self.headers["Host"] + self.path.partition("?")[0])
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/json")
        self.send_header("Content-Length", str(len(page or b"")))
        self.end_headers()
        self.wfile.write(page or b"")

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *words):
        pass


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *details):
        pass

    def close(self):
        self.shutdown()
        self.server_close()


class Web(Server):
    """Serves `pages`, by host and path, with a certificate that the sandbox trusts."""

    def __init__(self, world):
        super().__init__((ELSEWHERE, 443), Pages)
        self.pages, self.requests = {}, []
        names = ",".join(f"DNS:{host}" for host in HOSTS)
        key, certificate = world.folder / "key", world.folder / "certificate"
        line = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -addext subjectAltName={names}"
        subprocess.run([*line.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        TRUSTED.write_bytes(certificate.read_bytes())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.start()

    def logins_at(self, host):
        return {login for name, _, login, _ in self.requests if name == host and login}


class PostgresSession(socketserver.StreamRequestHandler):
    def take(self):
        return self.rfile.read(struct.unpack("!I", self.rfile.read(4))[0] - 4)

    def give(self, kind, body):
        self.wfile.write(kind + struct.pack("!I", len(body) + 4) + body)

    def handle(self):
        while len(self.take()) == 4:  # a request for encryption
            self.wfile.write(b"N")
        self.give(b"R", struct.pack("!I", 3))  # asks for the password in clear
        self.rfile.read(1)
        self.server.passwords.append(self.take().rstrip(b"\0").decode())
        self.give(b"R", bytes(4))
        self.give(b"Z", b"I")
        while self.rfile.read(1) == b"Q":
            self.take()
            self.give(b"C", b"SELECT 0\0")
            self.give(b"Z", b"I")


class Postgres(Server):
    def __init__(self):
        super().__init__((ELSEWHERE, 5432), PostgresSession)
        self.passwords = []
        self.start()
