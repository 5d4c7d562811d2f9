"""What the user has set up: folders, settings, trust and keys."""
