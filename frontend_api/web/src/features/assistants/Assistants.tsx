import { get } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, Copyable } from "../../ui/basics";
import { useLoad } from "../../ui/loading";
import { showSecret } from "../../ui/secrets";
import { openTokenForm } from "../account/TokenForm";
import "./assistants.css";

const SCOPES = [
  ["control", "Control: switch devices, draft automations"],
  ["read", "Read: only look"],
] as const;

function linesToPaste(url: string, token: string) {
  const authorization = `Bearer ${token}`;
  return {
    "For an assistant’s MCP settings": JSON.stringify({ mcpServers: { smarthome: { type: "http", url, headers: { Authorization: authorization } } } }),
    "For Claude Code": `claude mcp add --transport http smarthome ${url} --header "Authorization: ${authorization}"`,
    "Server address": url,
  };
}

export default function Assistants() {
  const meta = useLoad(() => get<Schemas["Meta"]>("/meta"), []);
  const url = `${meta.data?.public_url ?? location.origin}/mcp`;
  const connect = () =>
    openTokenForm({
      title: "Connect an assistant",
      name: "Assistant",
      scopes: [...SCOPES],
      scopeHint: "Its tools refuse a lock that you have not ticked under “Some devices”, and any scene that sets a lock.",
      onCreated: ({ name, token }) =>
        showSecret(name, "Paste what your assistant asks for. The token is shown only once: keep it as you would a password.", { ...linesToPaste(url, token), "Bearer token": token }),
    });
  return (
    <Card title="Assistants" action={<button onClick={connect}>Connect an assistant</button>}>
      <div class="stack">
        <p class="muted">
          An AI assistant that speaks MCP can switch devices, say why something happened and draft automations. Its tools set no lock unless you choose that lock under “Some devices”. To
          disconnect one, revoke its API token.
        </p>
        <details class="assistant-lines">
          <summary>The lines to paste, if you have a token</summary>
          <div class="stack">
            {Object.entries(linesToPaste(url, "TOKEN")).map(([label, text]) => (
              <Copyable key={label} label={label} text={text} />
            ))}
          </div>
        </details>
      </div>
    </Card>
  );
}
