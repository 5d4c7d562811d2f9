"""What Toprope keeps of a session: its event log."""
