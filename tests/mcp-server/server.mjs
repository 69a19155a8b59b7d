// A stdio MCP server for the tests.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "desk", version: "1.0.0" });
const reply = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });

server.registerTool("identify", { description: "Tells which process this is." }, () =>
  reply({ pid: process.pid, token: process.env.TOKEN }),
);

server.registerTool("book", { description: "Asks the user to fill a form." }, async () => {
  const properties = { name: { type: "string" }, seats: { type: "integer" } };
  const requestedSchema = { type: "object", properties, required: ["name"] };
  return reply(await server.server.elicitInput({ message: "Who is coming?", requestedSchema }));
});

await server.connect(new StdioServerTransport());
// Like many real servers, it does not end with its stdin.
setInterval(() => {}, 60_000);
