// Writes a NATS operator's server.conf, and user.creds for its one account, into the current folder.
const crypto = require("node:crypto");
const fs = require("node:fs");

const PREFIXES = { operator: 14 << 3, account: 0, user: 20 << 3, seed: 18 << 3 };

function encode(bytes) {
  let sum = 0;
  for (const byte of bytes) {
    sum ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) sum = ((sum << 1) ^ (sum & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  const bits = [...bytes, sum & 0xff, sum >> 8].map((byte) => byte.toString(2).padStart(8, "0")).join("");
  return bits.replace(/.{1,5}/g, (five) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[parseInt(five.padEnd(5, "0"), 2)]);
}

function identity(type, issuer, claims) {
  const { privateKey } = crypto.generateKeyPairSync("ed25519");
  const { x, d } = privateKey.export({ format: "jwk" });
  const prefix = PREFIXES[type];
  const self = {
    privateKey,
    id: encode([prefix, ...Buffer.from(x, "base64url")]),
    seed: encode([PREFIXES.seed | (prefix >> 5), (prefix & 31) << 3, ...Buffer.from(d, "base64url")]),
  };
  issuer ??= self;
  const text = [
    { typ: "JWT", alg: "ed25519-nkey" },
    { iat: 1, iss: issuer.id, sub: self.id, name: type, nats: { type, version: 2, ...claims } },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return { ...self, token: `${text}.${crypto.sign(null, Buffer.from(text), issuer.privateKey).toString("base64url")}` };
}

const unlimited = (names) => Object.fromEntries(names.split(" ").map((name) => [name, -1]));
const operator = identity("operator");
const system = identity("account", operator, { limits: unlimited("subs data payload conn") });
const account = identity("account", operator, {
  limits: unlimited("subs data payload conn mem_storage disk_storage streams consumer"),
});
const user = identity("user", account, unlimited("subs data payload"));

fs.writeFileSync(
  "server.conf",
  `operator: "${operator.token}"\nsystem_account: ${system.id}\nresolver: MEMORY\n` +
    `resolver_preload: { ${system.id}: "${system.token}", ${account.id}: "${account.token}" }\n`,
);
const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
fs.writeFileSync("user.creds", block("NATS USER JWT", user.token) + block("USER NKEY SEED", user.seed));
