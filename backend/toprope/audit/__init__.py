"""`toprope audit`: harmless probes, played through real sessions under the user's own settings."""
