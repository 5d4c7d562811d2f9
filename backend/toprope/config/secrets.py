"""The model keys that this process holds, to keep them from commands, logs, checkpoints and the model's sight."""

from collections.abc import Mapping

from toprope.config import keys

MODEL_KEYS = (*keys.VARIABLES.values(), "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
SHORTEST_SECRET = 8  # a placeholder such as "none" is no secret, and masking it would garble ordinary text


def known_keys(environ: Mapping[str, str]) -> list[str]:
    found = (*(environ.get(name, "").strip() for name in MODEL_KEYS), *keys.from_keyring)
    return [key for key in found if len(key) >= SHORTEST_SECRET]


def without_keys(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name not in MODEL_KEYS}
