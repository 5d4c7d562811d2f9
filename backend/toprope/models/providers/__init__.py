"""One module for each place that serves models. Each has `connect(Setup) -> Connection`, and is imported late."""
