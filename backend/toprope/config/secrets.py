"""The API keys that this process holds, so that they can be kept out of logs, checkpoints and the model's sight."""

from collections.abc import Mapping

from toprope.config.keys import VARIABLES

_SHORTEST = 9  # a placeholder such as "none" is no secret, and masking it would garble ordinary text


def known_keys(environ: Mapping[str, str]) -> list[str]:
    keys = (environ.get(name, "").strip() for name in VARIABLES.values())
    return [key for key in keys if len(key) >= _SHORTEST]
