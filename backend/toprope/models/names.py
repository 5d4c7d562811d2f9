"""Reading a model's name."""


def provider_of(model: str) -> str:
    return model.partition(":")[0] if ":" in model or model == "local" else "anthropic"
