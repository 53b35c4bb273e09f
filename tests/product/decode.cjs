// Takes OTLP/JSON bodies by path on stdin through the official messages and back. What does not fit is lost on the way.
const { opentelemetry } = require("@opentelemetry/otlp-proto-exporter-base/build/src/generated/root.js");
const { trace, logs } = opentelemetry.proto.collector;
const types = { "/v1/traces": trace.v1.ExportTraceServiceRequest, "/v1/logs": logs.v1.ExportLogsServiceRequest };
const recode = (value, from, to) =>
  JSON.parse(JSON.stringify(value), (key, each) => (["traceId", "spanId"].includes(key) ? Buffer.from(each, from).toString(to) : each));

const decoded = JSON.parse(require("fs").readFileSync(0)).map(([path, body]) => {
  const type = types[path];
  const message = type.decode(type.encode(type.fromObject(recode(body, "hex", "base64"))).finish());
  return [path, recode(type.toObject(message, { longs: String, bytes: String }), "base64", "hex")];
});
console.log(JSON.stringify(decoded));
