"""Writes `schema.json` from the models: `python -m toprope_protocol.schema > protocol/schema.json`."""

import json
import sys
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from toprope_protocol.methods import AGENT_METHODS, EDITOR_METHODS, Signature


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def generate() -> str:
    signatures = [*AGENT_METHODS.values(), *EDITOR_METHODS.values()]
    models = {model for signature in signatures for model in signature if model}
    _, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_Plain)
    for definition in schema["$defs"].values():
        # A tag has a default in Python, and is still always on the wire.
        tags = [name for name, field in definition.get("properties", {}).items() if "const" in field]
        if tags:
            definition["required"] = sorted({*definition.get("required", []), *tags})
    root = _object({"agent": _table(AGENT_METHODS), "editor": _table(EDITOR_METHODS)})
    return json.dumps({"$schema": _Plain.schema_dialect, "title": "Protocol", **root, **schema}, indent=1) + "\n"


def _table(methods: dict[str, Signature]) -> dict[str, Any]:
    return _object({name: _signature(signature) for name, signature in methods.items()})


def _signature(signature: Signature) -> dict[str, Any]:
    parts = signature._asdict().items()
    return _object({part: {"$ref": f"#/$defs/{model.__name__}"} for part, model in parts if model})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


if __name__ == "__main__":
    sys.stdout.write(generate())
