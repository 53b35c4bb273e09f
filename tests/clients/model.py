"""A scripted model server. Each turn of the script is a list of tool calls; after the last it says "done"."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CODEX_TITLE_REQUEST = "single-line task title"
GEMINI_ROUTING = json.dumps({"complexity_reasoning": "It is scripted.", "complexity_score": 1})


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


def openai_call(call_id, name, arguments):
    """Arguments that are text are a script, as in Codex's code mode."""
    if isinstance(arguments, str):
        return {"type": "custom_tool_call", "call_id": call_id, "name": name, "input": arguments}
    namespace, _, name = name.rpartition("/")
    call = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
    return {**call, "namespace": namespace} if namespace else call


def declared_tools(request):
    """Codex declares them among the input for most of its models."""
    return request.get("tools") or [tool for item in request.get("input", []) for tool in item.get("tools", [])]


def openai_events(calls, first_id):
    yield {"type": "response.created", "response": {"id": f"resp_{first_id}"}}
    items = [openai_call(f"call_{first_id + index}", *call) for index, call in enumerate(calls)]
    for item in items or [
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    ]:
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{first_id}"}}


def gemini_events(calls, first_id, text="done"):
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls] or [{"text": text}]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        model.requests.append(body)
        has_tools = declared_tools(json.loads(body)) and CODEX_TITLE_REQUEST not in body
        calls = model.turns.pop(0) if model.turns and has_tools else []
        if ":generateContent" in self.path or ":countTokens" in self.path:
            text = GEMINI_ROUTING if "complexity_score" in body else "done"
            return self.answer_whole({**next(gemini_events([], 0, text)), "totalTokens": 1})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        dialect = (
            anthropic_events
            if "/messages" in self.path
            else openai_events
            if "/responses" in self.path
            else gemini_events
        )
        for event in dialect(calls, model.calls + 1):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        model.calls += len(calls)
        model.answers += bool(has_tools and not calls)

    def answer_whole(self, answer):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *words):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self, turns):
        super().__init__(("127.0.0.1", 0), Handler)
        self.turns, self.requests, self.calls, self.answers = list(turns), [], 0, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
