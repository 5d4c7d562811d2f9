"""What the agent did to files, kept in a shadow repository so that it can be taken back."""
