"""A scripted model, a scripted editor, and a scratch machine for them to meet on."""
