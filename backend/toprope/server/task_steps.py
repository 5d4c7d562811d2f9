"""The course of a task in brief: what it was told, what it said and what it called."""

from toprope.events.conversation import Called, Prompt, Replied, Result, Steered
from toprope.events.messages import text_of
from toprope.session.log import read_entries
from toprope.session.store import Store
from toprope.tasks.folder import TaskFolder
from toprope_protocol.tasks import TaskStep, TaskStepsResponse


def task_steps(folder: TaskFolder, after: int) -> TaskStepsResponse:
    """It only reads the log and the inbox, so the task does not notice."""
    steps: dict[int, TaskStep] = {}
    open_calls: dict[str, int] = {}
    last, letters = after, folder.letters()  # before the log, so that a message on its way there is not missed
    for entry in read_entries(Store(folder.folders).log_of(folder.id), after=after):
        last = entry.seq
        match entry.event:
            case Prompt(agent="", steering=False, content=content) | Steered(prompt=Prompt(content=content)):
                steps[last] = TaskStep(seq=last, kind="user", text=text_of(content))
            case Replied(agent="", counts=True, blocks=blocks):
                steps[last] = TaskStep(seq=last, kind="agent", text=text_of(blocks))
            case Called(agent="", call_id=call, title=title):
                seq = open_calls.setdefault(call, last)
                steps[seq] = TaskStep(seq=seq, kind="call", text=title, status="open")
            case Result(agent="", call_id=call, is_error=is_error, ran=ran) if call in open_calls:
                seq, has_failed = open_calls.pop(call), is_error or (ran and ran.exit_code)
                steps[seq] = steps[seq].model_copy(update={"status": "failed" if has_failed else "done"})
    return TaskStepsResponse(
        steps=[step for step in steps.values() if step.text.strip()],
        unread=[text_of(letter.content) for letter in letters.values() if letter.content],
        settled=min(open_calls.values(), default=last + 1) - 1,
    )
