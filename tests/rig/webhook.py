"""A server that takes JSON by POST, as a chat's webhook or an OTLP receiver does."""

import gzip
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable


@dataclass
class Post:
    path: str
    headers: dict[str, str]
    body: Any
    time: float


class Webhook:
    """`answer` gives the status and the body of the reply to a post."""

    def __init__(self, answer: Callable[[Post], tuple[int, Any]] = lambda post: (200, {}), port: int = 0) -> None:
        self.posts: list[Post] = []
        posts = self.posts

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                data = self.rfile.read(int(self.headers["Content-Length"]))
                data = gzip.decompress(data) if self.headers["Content-Encoding"] == "gzip" else data
                post = Post(self.path, dict(self.headers), json.loads(data), time.time())
                status, reply = answer(post)
                posts.append(post)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *words: Any) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()
