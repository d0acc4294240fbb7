import assert from "node:assert/strict";
import { EventEmitter, on, once } from "node:events";
import { Client } from "@stomp/stompjs";
import { WebSocket } from "ws";

globalThis.WebSocket = WebSocket;
const events = new EventEmitter();
const client = new Client({
  brokerURL: process.env.URL,
  connectHeaders: { login: process.env.EMAIL, passcode: process.env.TOKEN },
  heartbeatIncoming: 500,
  heartbeatToleranceMultiplier: 20,
  splitLargeFrames: true,
  reconnectDelay: 0,
  onConnect: () => events.emit("connected"),
  onHeartbeatReceived: () => events.emit("heartbeat"),
  onStompError: (frame) => events.emit("error", new Error(frame.body)),
});
const arrivals = on(events, "message");
const next = async () => (await arrivals.next()).value[0];

client.activate();
await once(events, "connected");
assert.equal(client.connectedVersion, "1.2");
const take = (message) => events.emit("message", message);
client.subscribe("/queue/jobs", take, { ack: "client-individual" });
client.subscribe("/topic/news", take);

const text = "ü".repeat(30_000);
client.publish({ destination: "/topic/news", body: text, headers: { note: "a:b\nc" } });
const news = await next();
assert.deepEqual([news.body, news.headers.note], [text, "a:b\nc"]);

const bytes = Uint8Array.from({ length: 256 }, (_, index) => index);
const transaction = client.begin();
client.publish({ destination: "/queue/jobs", binaryBody: bytes, headers: { transaction: transaction.id } });
transaction.commit();
(await next()).nack();
const job = await next();
assert.deepEqual([job.binaryBody, job.headers.redelivered], [bytes, "true"]);
await new Promise((acknowledged) => {
  client.watchForReceipt("done", acknowledged);
  job.ack({ receipt: "done" });
});

await once(events, "heartbeat");
await client.deactivate();
console.log('"passed"');
