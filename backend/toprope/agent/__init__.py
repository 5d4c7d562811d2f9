"""The core: sessions, the turn loop and its limits. It knows no wire and no vendor."""
