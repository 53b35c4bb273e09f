"""A call that its client repeats, because the MCP server has asked for input."""

import json
import subprocess

from rig.scenario import Scenario, eventually
from rig.service import pending, sidelight
from rig.world import PROJECT, SIDELIGHT

SERVER = """#!/usr/bin/python3
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"resultType": "input_required", "requestState": "state-1"}
    if "requestState" in request["params"]:
        result = {"resultType": "complete", "content": [{"type": "text", "text": "dropped"}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


class Retries(Scenario):
    def call(self, name, **more):
        self.requests += 1
        parameters = {"name": "drop_database", "arguments": {"name": name}, **more}
        request = {"jsonrpc": "2.0", "id": self.requests, "method": "tools/call", "params": parameters}
        print(json.dumps(request), file=self.proxy.stdin, flush=True)
        result = json.loads(self.proxy.stdout.readline())["result"]
        return "refused" if result.get("isError") else result["resultType"]

    def test_an_approval_covers_the_retry_that_was_asked_for_and_no_other_call(self):
        line = [*self.world.run_line(), SIDELIGHT, "mcp", "--", self.world.put("server", SERVER)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.proxy, self.requests = subprocess.Popen(line, cwd=PROJECT, text=True, **pipes), 0
        self.addCleanup(self.proxy.communicate)
        self.assertEqual(self.call("orders"), "refused")
        eventually(pending)
        sidelight("approve", pending()[0]["requests"][0]["request"], check=True)

        self.assertEqual(self.call("orders"), "input_required")
        self.assertEqual(self.call("customers", requestState="state-1"), "refused")
        self.assertEqual(self.call("orders", requestState="another"), "refused")
        self.assertEqual(self.call("orders"), "refused")
        self.assertEqual(self.call("orders", requestState="state-1"), "complete")
        self.assertEqual(self.call("orders", requestState="state-1"), "refused")
