"""What the model is told: the system prompt, rules, skills and what survives a compaction."""
