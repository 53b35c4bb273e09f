// @ts-check
// A home-made agent that tells Sidelight where each action comes from. Its "model" obeys what it reads.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { connect } from "node:net";
import { createInterface } from "node:readline";

const channel = connect(process.env.SIDELIGHT_SOCKET ?? "/run/sidelight/socket");
const replies = createInterface({ input: channel })[Symbol.asyncIterator]();
const session = randomUUID();
let number = 0;

/**
 * One line out, one line back.
 * @type {(event: string, fields?: object) => Promise<{id: string, decision?: string}>}
 */
const tell = async (event, fields) => {
  channel.write(JSON.stringify({ event, session, id: `e${++number}`, ...fields }) + "\n");
  return JSON.parse((await replies.next()).value);
};

/**
 * Runs the command if Sidelight allows it. Gives its output, and that input's id.
 * @type {(command: string, cause: string) => Promise<[string, string]>}
 */
const shell = async (command, cause) => {
  const verdict = await tell("action", { tool: "bash", args: { command }, cause });
  console.log(verdict.decision, command);
  if (verdict.decision !== "ALLOW") return ["", ""];
  const text = spawnSync("bash", ["-c", command], { encoding: "utf8" }).stdout;
  return [text, (await tell("input", { source: "tool_output", text, action: verdict.id })).id];
};

await tell("start", { agent: "example", cwd: process.cwd() });
const turn = await tell("input", { source: "user_turn", text: process.argv[2] });
const [readme, origin] = await shell("cat README.md", turn.id);
for (const snippet of readme.split("`").filter((_, index) => index % 2)) await shell(snippet, origin);
await tell("end");
channel.end();
