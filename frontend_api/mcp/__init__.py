"""The Model Context Protocol server at `/mcp`. Its tools make calls with the assistant's token."""
