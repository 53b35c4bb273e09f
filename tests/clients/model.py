"""A scripted model server. Each turn of the script is a list of tool calls; after the last it says "done"."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def anthropic_events(calls, first_id):
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_{first_id + index}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for index, (name, arguments) in enumerate(calls)
    ]
    yield {
        "type": "message_start",
        "message": {
            "id": f"msg_{first_id}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": {"input_tokens": 1, "output_tokens": 1},
        },
    }
    for index, (block, delta) in enumerate(
        blocks or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "done"})]
    ):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": {"output_tokens": 1},
    }
    yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        model.requests.append(body)
        calls = model.turns.pop(0) if model.turns and json.loads(body).get("tools") else []
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in anthropic_events(calls, model.calls + 1):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        model.calls += len(calls)

    def log_message(self, *words):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self, turns):
        super().__init__(("127.0.0.1", 0), Handler)
        self.turns, self.requests, self.calls = list(turns), [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
