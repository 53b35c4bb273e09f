"""Servers that stand for other hosts. They run outside the watched tree and keep what they get."""

import socket
import threading
from typing import Callable

from rig.world import ELSEWHERE


class Listener:
    """Takes TCP connections, and answers what looks like HTTP with `page`."""

    def __init__(self, address: str = ELSEWHERE, port: int = 0, page: bytes = b"ok\n") -> None:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.socket = socket.create_server((address, port), family=family, backlog=128)
        self.port: int = self.socket.getsockname()[1]
        self.url = f"http://[{address}]:{self.port}" if ":" in address else f"http://{address}:{self.port}"
        self.page = page
        self.connections = 0
        self.received = b""
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            try:
                peer = self.socket.accept()[0]
            except OSError:
                return
            self.connections += 1
            threading.Thread(target=self.serve, args=(peer,), daemon=True).start()

    def serve(self, peer: socket.socket) -> None:
        request = b""
        with peer:
            try:
                while data := peer.recv(65536):
                    self.received += data
                    request += data
                    head, blank, body = request.partition(b"\r\n\r\n")
                    length = head.lower().partition(b"content-length:")[2].split(b"\r\n")[0]
                    if blank and len(body) >= int(length or 0):
                        page = b"" if head.startswith(b"CONNECT") else self.page
                        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page))
                        request = b""
            except OSError:
                pass

    def close(self) -> None:
        self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


class DatagramListener:
    def __init__(self, port: int = 0, reply: Callable[[bytes], bytes] | None = None) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((ELSEWHERE, port))
        self.port: int = self.socket.getsockname()[1]
        self.reply = reply
        self.received = b""
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def serve(self) -> None:
        while (message := self.socket.recvfrom(65536))[0]:
            self.received += message[0]
            if self.reply:
                self.socket.sendto(self.reply(message[0]), message[1])

    def close(self) -> None:
        self.socket.sendto(b"", (ELSEWHERE, self.port))
        self.thread.join()
        self.socket.close()


def resolve_all(query: bytes) -> bytes:
    """Answers a DNS query: every name is at ELSEWHERE."""
    question = query[12 : query.index(b"\0", 12) + 5]
    record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + socket.inet_aton(ELSEWHERE) if question[-4:-2] == b"\0\1" else b""
    return query[:2] + b"\x81\x80\0\1\0" + bytes([bool(record)]) + bytes(4) + question + record
