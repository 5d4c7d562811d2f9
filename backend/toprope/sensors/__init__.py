"""Feedback on the agent's work: diagnostics and the project's checks."""
