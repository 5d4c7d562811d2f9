"""The front ends: one method table, served over ACP and over LSP."""
