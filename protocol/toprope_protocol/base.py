"""The base of every message: snake_case in Python, camelCase on the wire."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Wire(BaseModel):
    """Unknown fields are ignored, as ACP asks, so that a newer peer can still talk to us."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,
    )

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Empty(Wire):
    pass


def _absolute(path: str) -> str:
    if b"\0" in os.fsencode(path) or not Path(path).is_absolute():
        raise ValueError("it must be an absolute path")
    return path


AbsolutePath = Annotated[str, AfterValidator(_absolute)]
