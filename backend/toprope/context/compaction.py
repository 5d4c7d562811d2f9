"""What a conversation begins with after a compaction. The rules are the fourth part: they are in the system prompt."""

from collections.abc import Mapping, Sequence

from toprope.events.conversation import Prompt
from toprope.events.messages import Block, Content, Text, ToolCall, ToolResult
from toprope.session.conversation import Conversation, count_tokens, estimate, tagged

MAX_TOKENS = 200_000
_MAX_OWN_WORDS = 20_000  # tokens


def threshold(window: int) -> int:
    return min(window * 4 // 5, MAX_TOKENS)


def is_due(conversation: Conversation, window: int) -> bool:
    """Where long rules leave little room, it waits for half of that room to fill, lest every step compact."""
    limit, floor = threshold(window), conversation.floor
    return conversation.tokens >= max(limit, floor + min(window - floor, limit) // 2)


def opening(
    conversation: Conversation, room: int, facts: str, summary: str, skills: Mapping[str, str]
) -> tuple[Content, ...]:
    """`room` is the tokens that the system prompt and the tools leave below the threshold."""
    words, left_out = _own_words(conversation.prompts, min(_MAX_OWN_WORDS, room // 4))
    heading = "The conversation so far was compacted. The user's own messages follow word for word, oldest first."
    if left_out:
        heading += f" The oldest {left_out} no longer fit."
    ending = f"What the harness knows:\n{facts}\n\nSummary of the work so far:\n{summary}"
    if len(ending) > max(room, 2000):  # a quarter of the room, at four characters a token
        ending = ending[: max(room, 2000)] + "\n[The rest was cut to fit.]"
    ending += "\n\nGo on from here. Read a file again before you rely on its content."
    return Text(text=tagged(heading)), *words, *_skills(skills, room // 4), Text(text=tagged(ending))


def plain_summary(conversation: Conversation, room: int) -> str:
    """A summary that needs no model: the latest steps in brief, and the summary before."""
    earlier = conversation.summary[: room // 4]
    lines: list[str] = []
    left = min(room // 2, 20_000)
    for message in reversed(conversation.messages):
        for block in reversed(message.blocks):
            if left > 0 and (line := _in_brief(block, message.role == "assistant")):
                lines.append(line)
                left -= len(line)
    return "\n".join([earlier, "The latest steps, in brief:", *reversed(lines)]).strip()


def _own_words(prompts: Sequence[Prompt], budget: int) -> tuple[list[Content], int]:
    """The newest message always stays. A message's attachments stay while there is room for them."""
    kept: list[tuple[Content, ...]] = []
    for prompt in reversed(prompts):
        texts = tuple(block for block in prompt.content if isinstance(block, Text))
        if kept and estimate(texts) > budget:
            break
        whole = (*prompt.content, *prompt.attached)
        kept.append(whole if not kept and estimate(whole) <= budget // 2 else texts)
        budget -= estimate(kept[-1])
    return [block for blocks in reversed(kept) for block in blocks], len(prompts) - len(kept)


def _skills(texts: Mapping[str, str], budget: int) -> list[Content]:
    """The latest come first to the room."""
    kept: list[Content] = []
    for path, text in reversed(list(texts.items())):
        fits = count_tokens(text) <= budget
        budget -= count_tokens(text) if fits else 0
        kept.insert(0, Text(text=tagged(text if fits else f"The skill {path} is in use. Read it again.")))
    return kept


def _in_brief(block: Block, is_own: bool) -> str:
    match block:
        case ToolCall():
            return f"called {block.name} {block.input!s:.200}"
        case ToolResult():
            text = " ".join(part.text[:200] for part in block.content if isinstance(part, Text))
            return f"  {'failed' if block.is_error else 'result'}: {' '.join(text.split())}"
        case Text() if is_own:
            return f"said: {block.text:.600}"
    return ""
