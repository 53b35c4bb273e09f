// Sidelight's plugin for OpenCode. It passes each event to sidelight-hook, in the shape of Claude Code's.
import { spawn } from "node:child_process";

const COMMAND = "@COMMAND@";
const OWN_TOOLS = ["apply_patch", "plan_enter", "plan_exit"];

/** Resolves to the reason why the call must not run, to a notice of a refusal, or to nothing. */
function callHook(payload) {
  return new Promise((resolve) => {
    const hook = spawn("/bin/sh", ["-c", COMMAND]);
    let output = "";
    let message = "";
    hook.stdout.on("data", (bytes) => (output += bytes));
    hook.stderr.on("data", (bytes) => (message += bytes));
    hook.stdin.on("error", () => {});
    hook.on("error", (error) => resolve(`Sidelight's hook can't be started: ${error.message}`));
    hook.on("close", (status) => resolve(status === 0 ? output.trim() : message || "Sidelight's hook failed."));
    hook.stdin.end(JSON.stringify(payload));
  });
}

export const Sidelight = async ({ client, directory }) => {
  const parents = new Map();
  const commands = new Map();
  const started = new Set();
  let servers = [];

  // OpenCode calls a server's tool SERVER_TOOL, which does not show where the server's name ends.
  function fullName(tool) {
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    return server && !OWN_TOOLS.includes(tool) ? `mcp__${server}__${tool.slice(server.length + 1)}` : tool;
  }

  // A subagent's work is part of the session that started it.
  const rootOf = (session) => (parents.has(session) ? rootOf(parents.get(session)) : session);

  async function tell(event, session, fields) {
    const common = { session_id: rootOf(session), cwd: directory, agent_id: parents.has(session) ? session : undefined };
    if (!started.has(common.session_id)) {
      started.add(common.session_id);
      await callHook({ hook_event_name: "SessionStart", ...common });
    }
    return callHook({ hook_event_name: event, ...common, ...fields });
  }

  function show(message) {
    if (message) client.tui.showToast({ body: { message, variant: "warning", duration: 30000 } }).catch(() => {});
  }

  return {
    config: async ({ mcp }) => {
      servers = Object.keys(mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_")).sort((a, b) => b.length - a.length);
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) parents.set(properties.info.id, properties.info.parentID);
      if (type === "session.idle" && !parents.has(properties.sessionID)) await tell("Stop", properties.sessionID);
    },
    "command.execute.before": async (input) => {
      commands.set(input.sessionID, `/${input.command} ${input.arguments}`);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const command = commands.get(sessionID);
      commands.delete(sessionID);
      show(await tell("UserPromptSubmit", sessionID, { command, parts: parts.filter((part) => part.type === "text") }));
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const reason = await tell("PreToolUse", sessionID, { tool_name: fullName(tool), tool_use_id: callID, tool_input: args });
      if (!reason) return;
      show(reason);
      throw new Error(reason);
    },
    "tool.execute.after": async ({ tool, sessionID, callID }, result) => {
      const { title, metadata, attachments, ...response } = result ?? {};
      const answers = tool === "question" ? metadata?.answers : undefined;
      const reply = await tell("PostToolUse", sessionID, { tool_name: fullName(tool), tool_use_id: callID, tool_response: response, answers });
      // The first line may be the result with its credentials hidden.
      const [, replacement, notice] = /^(?:result: ([^\n]*)\n)?(.*)$/s.exec(reply ?? "");
      if (replacement) Object.assign(result, JSON.parse(replacement));
      else show(notice);
      if (notice && typeof result?.output === "string") result.output += `\n\n${notice}`;
    },
  };
};
