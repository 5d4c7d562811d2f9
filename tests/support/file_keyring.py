"""A keyring that several processes share, for machines that have none: one JSON file in the home."""

import json
from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 0.1  # never chosen over a real one

    def get_password(self, service, name):
        return self._held().get(f"{service}/{name}")

    def set_password(self, service, name, password):
        self._write(self._held() | {f"{service}/{name}": password})

    def delete_password(self, service, name):
        held = self._held()
        del held[f"{service}/{name}"]
        self._write(held)

    def _write(self, held):
        draft = Path.home() / "keyring.draft"
        draft.write_text(json.dumps(held))
        draft.replace(draft.with_suffix(".json"))

    def _held(self):
        file = Path.home() / "keyring.json"
        return json.loads(file.read_text()) if file.exists() else {}
