"""The front ends that stay running: the board, and the MCP server."""
