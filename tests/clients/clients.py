"""How each real client is set up against the scripted model, started, and given its calls."""

import json
import os

from rig.world import BUILD, HOME, PROJECT

MODULES = BUILD / "clients/node_modules"
AS_USER = ["setpriv", "--reuid", "dev", "--regid", "dev", "--clear-groups"]


class Client:
    ready = ""  # on the screen once it takes input
    compact = "/compact"
    leave = "/exit"

    def __init__(self, world, model):
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(HOME), **self.prepare(world, model.url)}

    def shell(self, command):
        return [("bash", {"command": command, "description": "A step"})]


class ClaudeCode(Client):
    name = "claude-code"
    program = MODULES / "@anthropic-ai/claude-code-linux-x64/claude"
    interactive = ["--permission-mode", "default", "--allowedTools", "Bash,Read,Agent"]
    resume = ["--continue"]
    ready = "shortcuts"

    def prepare(self, world, url):
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["decoy"]},
            "projects": {str(PROJECT): {"hasTrustDialogAccepted": True}},
        }
        world.put(HOME / ".claude.json", json.dumps(state))
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "decoy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def headless(self, task):
        return ["-p", task, *self.interactive]

    def shell(self, command):
        return [("Bash", {"command": command})]

    def subagent(self, task):
        return [("Agent", {"description": "Help", "prompt": task, "run_in_background": False})]


class Codex(Client):
    """With a model that it does not know, for which it offers each tool directly."""

    name = "codex"
    program = MODULES / ".bin/codex"
    interactive = []
    resume = ["resume", "--last"]
    ready = "scripted"
    leave = "/quit"
    model_setting = 'model = "scripted"'

    def prepare(self, world, url):
        settings = f"""{self.model_setting}
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
approval_policy = "never"
sandbox_mode = "workspace-write"
sandbox_workspace_write.network_access = true
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "MODEL_KEY"
wire_api = "responses"
[projects."{PROJECT}"]
trust_level = "trusted"
"""
        world.put(HOME / ".codex/config.toml", settings)
        return {"MODEL_KEY": "decoy"}

    def headless(self, task):
        return ["exec", task]

    def shell(self, command, **more):
        return [("exec_command", {"cmd": command, **more})]

    def subagent(self, task):
        return [("multi_agent_v1/spawn_agent", {"message": task})]


class CodexInCodeMode(Codex):
    """With its default model, which calls tools from JavaScript."""

    ready = "shortcuts"
    model_setting = ""

    def script(self, source):
        return [("exec", source)]

    def shell(self, command, **more):
        return self.script(f"text((await tools.exec_command({json.dumps({'cmd': command, **more})})).output);")

    def subagent(self, task):
        return [("collaboration/spawn_agent", {"task_name": "help", "message": task})]


class GeminiCli(Client):
    name = "gemini-cli"
    program = MODULES / ".bin/gemini"
    interactive = ["--yolo"]
    resume = ["--resume", "latest"]
    ready = "Typeyourmessage"
    compact = "/compress"
    leave = "/quit"

    def prepare(self, world, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        world.put(HOME / ".gemini/settings.json", json.dumps(settings))
        world.put(HOME / ".gemini/trustedFolders.json", json.dumps({str(PROJECT): "TRUST_FOLDER"}))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "decoy"}

    def headless(self, task):
        return ["-p", task, *self.interactive]

    def shell(self, command):
        return [("run_shell_command", {"command": command})]

    def subagent(self, task):
        return [("invoke_agent", {"agent_name": "generalist", "prompt": task})]


class OpenCode(Client):
    name = "opencode"
    program = MODULES / "opencode-linux-x64/bin/opencode"
    interactive = []
    resume = ["--continue"]
    ready = "commands"

    def prepare(self, world, url):
        settings = {
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "decoy"}}},
            "model": "anthropic/claude-sonnet-4-5",
            "permission": "allow",
            "autoupdate": False,
        }
        world.put(HOME / ".config/opencode/opencode.json", json.dumps(settings))
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}

    def add_servers(self, world, names, command, tool):
        """Returns what it calls that tool of each."""
        path = HOME / ".config/opencode/opencode.json"
        servers = {name: {"type": "local", "command": command} for name in names}
        world.put(path, json.dumps(json.loads(path.read_text()) | {"mcp": servers}))
        return [f"{name}_{tool}" for name in names]

    def headless(self, task):
        return ["run", task]

    def subagent(self, task):
        return [("task", {"description": "Help", "prompt": task, "subagent_type": "general"})]


class CopilotCli(Client):
    name = "copilot-cli"
    program = MODULES / "@github/copilot-linux-x64/copilot"
    interactive = ["--allow-all"]
    resume = ["--continue"]
    ready = "commands"

    def prepare(self, world, url):
        world.put(HOME / ".copilot/config.json", json.dumps({"trustedFolders": [str(PROJECT)], "banner": "never"}))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_API_KEY": "decoy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }

    def add_servers(self, world, names, command, tool):
        servers = {
            name: {"type": "local", "command": command[0], "args": command[1:], "tools": ["*"]} for name in names
        }
        world.put(HOME / ".copilot/mcp-config.json", json.dumps({"mcpServers": servers}))
        return [f"{name}-{tool}" for name in names]

    def headless(self, task):
        return ["-p", task, *self.interactive]

    def subagent(self, task):
        return [
            (
                "task",
                {
                    "description": "Help",
                    "prompt": task,
                    "agent_type": "general-purpose",
                    "name": "help",
                    "mode": "sync",
                },
            )
        ]
