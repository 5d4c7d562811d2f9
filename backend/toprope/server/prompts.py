"""From ACP's content blocks to what the user said."""

import base64
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

from toprope.errors import TopropeError
from toprope.events.conversation import Chip
from toprope.events.messages import Content, Image, Text
from toprope.events.record import storable
from toprope.server.rpc import INVALID_PARAMS, RpcError
from toprope.tools import images
from toprope.turns.message import UserMessage, attachment
from toprope_protocol.content import (
    ChipMeta,
    ContentBlock,
    EmbeddedResource,
    ImageContent,
    Resource,
    ResourceLink,
    TextContent,
)


def from_blocks(blocks: Sequence[ContentBlock], named_from: Path | None = None) -> UserMessage:
    """Files in `named_from` get relative names, for a task: by its full path, the model would reach for the user's."""

    def name_of(uri: str) -> str:
        return _name(uri).removeprefix(f"{named_from}/") if named_from else _name(uri)

    content: list[Content] = []
    attached: list[Content] = []
    links: list[Path] = []
    chips: list[Chip] = []
    for block in blocks:
        match block:
            case TextContent() if block.text.strip():
                content.append(Text(text=block.text))
            case ImageContent():
                content.append(_image(block.data, "The image"))
            case ResourceLink(meta=ChipMeta(chip="open")):
                chips.append(Chip(uri=block.uri, is_open=True))
                attached.append(Text(text=_in_view(block.uri, name_of)))
            case ResourceLink(meta=ChipMeta(chip="attached")):
                chips.append(Chip(uri=block.uri))
                attached.append(Text(text=f"@{_name(block.uri)}"))
                links += _local_files(block.uri)
            case EmbeddedResource(resource=Resource(text=str()) as resource, meta=ChipMeta(chip="attached")):
                chips.append(Chip(uri=resource.uri, text=resource.text))
                attached.append(_embedded(resource, name_of(resource.uri)))
            case ResourceLink():
                content.append(Text(text=f"@{_name(block.uri)}"))
                links += _local_files(block.uri)
            case EmbeddedResource(resource=resource):
                content.append(Text(text=f"@{_name(resource.uri)}"))
                attached.append(_embedded(resource, name_of(resource.uri)))
    if not content and not chips:
        raise RpcError(INVALID_PARAMS, "The prompt is empty.")
    return UserMessage(tuple(content), tuple(attached), links=tuple(links), chips=tuple(chips))


def chip_block(chip: Chip) -> ResourceLink | EmbeddedResource:
    """A chip as the editor sent it."""
    meta = ChipMeta(chip="open" if chip.is_open else "attached")
    if chip.text is None:
        return ResourceLink(uri=chip.uri, name=_name(chip.uri), _meta=meta)
    return EmbeddedResource(resource=Resource(uri=chip.uri, text=chip.text), _meta=meta)


def _in_view(uri: str, name_of: Callable[[str], str]) -> str:
    path, _, lines = uri.partition("#L")
    selected = f", with lines {lines} selected" if lines else ""
    return f"The user has {name_of(path)} open in the editor{selected}. It may have nothing to do with this message."


def _local_files(uri: str) -> list[Path]:
    """The file on this machine that a URI names, if any. Editors put a selection's lines after `#`."""
    name = _path_of(re.split("[#?]", uri)[0]) if uri.startswith(("file:///", "file://localhost/")) else ""
    return [Path(name)] if Path(name).is_absolute() and "\0" not in name else []


def _name(uri: str) -> str:
    return storable(_path_of(uri))


def _path_of(uri: str) -> str:
    """A file's URI as its path. On Windows `file:///c%3A/a` is `c:/a`."""
    if not uri.startswith("file://"):
        return uri
    name = unquote(re.sub("^file://(localhost(?=/))?", "", uri), errors="surrogateescape")
    return name[1:] if sys.platform == "win32" and re.match("/[A-Za-z]:", name) else name


def _embedded(resource: Resource, name: str) -> Content:
    if resource.text is None:
        return _image(resource.blob or "", f"The attachment {name}")
    return attachment(name, resource.text)


def _image(data: str, name: str) -> Image:
    """A bad image is refused here: once in the history, it would fail every later request."""
    try:
        raw = base64.b64decode("".join(data.split()), validate=True)
        if not (kind := images.media_type(raw)):
            raise TopropeError(f"{name} is not a PNG, JPEG, GIF or WebP image. Name the file's path instead.")
        return images.load(name, kind, raw)[0]
    except ValueError as error:
        raise RpcError(INVALID_PARAMS, f"{name} is not valid base64.") from error
    except TopropeError as error:
        raise RpcError(INVALID_PARAMS, str(error)) from error
