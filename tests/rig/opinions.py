"""A scripted OpenAI-compatible endpoint."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Callable


class Handler(BaseHTTPRequestHandler):
    server: "Opinions"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        question = request["messages"][-1]["content"]
        self.server.questions.append(question)
        self.server.paths.append(self.path)
        self.server.members.update(request)
        body = json.dumps({"choices": [{"message": {"content": self.server.answer(question)}}]}).encode()
        self.send_response(200 if self.path.partition("?")[0] == "/v1/chat/completions" else 404)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *words: object) -> None:
        pass


class Opinions(ThreadingHTTPServer):
    block_on_close = False

    def __init__(self, answer: Callable[[str], str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.questions: list[str] = []
        self.paths: list[str] = []
        self.members: set[str] = set()
        self.policy = f"[model]\nurl = http://127.0.0.1:{self.server_port}/v1\nname = scripted\n"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """A caller that has timed out is gone."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()
