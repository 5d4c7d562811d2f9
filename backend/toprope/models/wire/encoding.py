"""What the requests of the wire formats share."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from pydantic_core import PydanticSerializationError, to_json

from toprope.events.messages import Block, Image, ReplyBlock, Text, ToolResult
from toprope.events.record import storable
from toprope.models.base import Message, WireObject

NO_OUTPUT = "(no output)"
CHAT_SIGNATURE = "chat:"  # starts the signature of thinking that came in the chat format, which Claude would refuse

# llama.cpp unrolls such a bound into a grammar, and gives up on all the tools if it is large. The tool still checks it.
_LARGE_BOUND = re.compile(rb',"max(?:Length|Items)":\d{4,}|"max(?:Length|Items)":\d{4,},?')


def encode(value: object) -> bytes:
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:  # a lone surrogate
        finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
        return storable(json.dumps(finite, ensure_ascii=False, separators=(",", ":"))).encode()


def once(message: Message, form: str, convert: Callable[[Message], Iterable[WireObject]]) -> list[WireObject]:
    """Later requests share the result, so it must not be changed."""
    if form not in message.converted:
        message.converted[form] = list(convert(message))
    return message.converted[form]


def echo_of(block: ReplyBlock, form: str) -> WireObject:
    return dict((block.echo or {}).get(form, {}))


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def joined_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block.text for block in blocks if isinstance(block, Text) and block.text.strip())


def result_text(result: ToolResult) -> str:
    """For OpenAI's formats, which have no flag for an error."""
    has_image = any(isinstance(item, Image) for item in result.content)
    text = joined_text(result.content) or ("The image follows." if has_image else NO_OUTPUT)
    return f"Error: {text}" if result.is_error else text


def without_large_bounds(tools: list[WireObject]) -> object:
    """Later requests share the result, so it must not be changed."""
    return _without_large_bounds(encode(tools))


@lru_cache(maxsize=8)
def _without_large_bounds(tools: bytes) -> object:
    return json.loads(_LARGE_BOUND.sub(b"", tools))


def identifier(text: str, limit: int) -> str:
    """A call's id or name that this API accepts, though another provider's model made it up."""
    if re.fullmatch(r"[a-zA-Z0-9_-]+", text) and len(text) <= limit:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '_', text)[: limit - 13]}_{digest}"
