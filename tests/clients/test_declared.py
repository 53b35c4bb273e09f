"""What each pinned client declares, against what Sidelight handles. An upgrade shows here what is new."""

import json
import re
import subprocess
from pathlib import Path

import clients
from client import run_client
from clients import AS_USER, MODULES
from model import Model, declared_tools
from rig.scenario import Scenario
from rig.service import sidelight
from rig.world import HOME, SIDELIGHT

REVIEWED = json.loads(Path(__file__).with_name("reviewed.json").read_text())


def names_in(pattern, text):
    return set(re.findall(r"\w[\w.]*", re.search(pattern, text, re.S)[1]))


def search_binary(pattern, path):
    return set(subprocess.run(["grep", "-aoP", pattern, path], text=True, capture_output=True).stdout.split())


def declared_events(kind):
    if kind is clients.ClaudeCode:
        return names_in(
            r"HOOK_EVENTS: readonly \[(.*?)\]", (MODULES / "@anthropic-ai/claude-agent-sdk/sdk.d.ts").read_text()
        )
    if issubclass(kind, clients.Codex):
        (binary,) = MODULES.glob("@openai/codex-linux-x64/**/bin/codex")
        names = search_binary(r'"title": ?"\K[a-z-]+(?=\.command\.input)', binary)
        return {name.title().replace("-", "") for name in names}
    if kind is clients.GeminiCli:
        scripts = (path.read_text() for path in (MODULES / "@google/gemini-cli/bundle").glob("*.js"))
        return {name for text in scripts for name in re.findall(r'HookEventName\d*\["(\w+)"\] = ', text)}
    if kind is clients.OpenCode:
        return search_binary(r'\.trigger\("\K[a-z]+\.[a-z.]+(?=",\{)', kind.program)
    (types,) = (HOME / ".cache/copilot").glob("pkg/*/*/copilot-sdk/generated/rpc.d.ts")
    declared = re.search(r"export type HookType =(.*?)\";", types.read_text(), re.S)[1] + '"'
    return set(re.findall(r'^\s*\|? ?"(\w+)"', declared, re.M))


def handled_events(kind):
    sidelight("setup", kind.name, check=True)
    folder = Path("/etc", "github-copilot" if kind is clients.CopilotCli else kind.name)
    text = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    sidelight("setup", kind.name, "--remove", check=True)
    names = set(re.findall(r'"([\w.]+)": (?:\[|async)', text) + re.findall(r"\[\[hooks\.(\w+)\]\]", text))
    if kind is not clients.CopilotCli:
        return names
    own_names = {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop"}
    return {own_names.get(name, name[0].lower() + name[1:]) for name in names}


def tool_names(tools, namespace=""):
    """As a hook gets them: Codex puts any namespace but its first one in front."""
    for tool in tools:
        inner = tool.get("name", "").removeprefix("functions")
        yield from tool_names(tool.get("functionDeclarations") or tool.get("tools") or [], inner)
        if "name" in tool and "tools" not in tool:
            yield namespace + tool["name"]


class Declared(Scenario):
    def test_each_event_and_each_tool_is_handled_or_was_reviewed(self):
        settings = subprocess.check_output([SIDELIGHT, "policy", "show"], text=True)
        listed = re.findall(r"[\w*.]+", re.search(r"\[tools\](.*?)\n\[", settings, re.S)[1])
        known = re.compile("|".join(re.escape(name).replace(r"\*", ".*") for name in listed))
        new = {}
        kinds = clients.ClaudeCode, clients.Codex, clients.CodexInCodeMode, clients.GeminiCli
        for kind in *kinds, clients.OpenCode, clients.CopilotCli:
            model = self.keep(Model([]))
            client = kind(self.world, model)
            self.world.as_user("git init -q")
            run_client(self, model, [*AS_USER, client.program, *client.headless("Hello.")], client.environment)
            tools = {name for body in model.requests for name in tool_names(declared_tools(json.loads(body)))}
            if kind is clients.ClaudeCode:
                inputs = names_in(
                    r"type ToolInputSchemas =(.*?);", (MODULES / "@anthropic-ai/claude-code/sdk-tools.d.ts").read_text()
                )
                tools |= {name.removesuffix("Input").removeprefix("File") for name in inputs if name.endswith("Input")}
                types = (MODULES / "@anthropic-ai/claude-agent-sdk/sdk.d.ts").read_text()
                tools |= names_in(r"BUILTIN_TOOL_NAMES: readonly \[(.*?)\]", types)

            events = declared_events(kind)
            self.assertTrue(len(events) > 4 and len(tools) > 2, (kind.name, events, tools))
            reviewed = REVIEWED.get(kind.name, {})
            new[kind.__name__] = {
                "events": sorted(events - handled_events(kind) - set(reviewed.get("events", "").split())),
                "tools": sorted(
                    {name for name in tools if not known.fullmatch(name)} - set(reviewed.get("tools", "").split())
                ),
            }
        self.assertEqual({name: each for name, each in new.items() if any(each.values())}, {}, json.dumps(new))
