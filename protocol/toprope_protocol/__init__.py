"""The wire contract of Toprope."""
