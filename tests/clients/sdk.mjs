// Drives the server with the official MCP SDK's client, and prints what it saw as JSON.
// usage: node sdk.mjs PAGE stdio BINARY | node sdk.mjs PAGE http URL

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [page, kind, server] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.BROWSER_CONTROL_TOKEN}` };
const transport =
  kind === "stdio"
    ? new StdioClientTransport({ command: server, args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(server), { requestInit: { headers } });

const client = new Client({ name: "sdk-test", version: "1" });
await client.connect(transport);
const call = (name, input) => client.callTool({ name: `browser_${name}`, arguments: input });
const seen = {
  tools: (await client.listTools()).tools.length,
  opened: await call("navigate", { url: page }),
  clicked: await call("click", { selector: "button" }),
  refused: await call("click", { ref: "e999999" }),
  picture: (await call("take_screenshot", {})).content.find((block) => block.type === "image").mimeType,
};
await client.close();
console.log(JSON.stringify(seen));
