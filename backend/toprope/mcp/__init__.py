"""MCP servers, treated as dependencies: gated, pinned at approval, and unable to harm the session."""
