"""The MCP front end. It needs the `mcp` extra."""
