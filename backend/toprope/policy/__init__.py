"""What is allowed: one immutable policy, and the gate that applies it."""
