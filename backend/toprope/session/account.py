"""What a receipt reports besides the checks, derived from the log."""

from toprope.events.conversation import Called, CommandRun, Prompt, Result
from toprope.events.files import FilesChanged, Rebased
from toprope.events.format import Event
from toprope.events.permissions import Access, Decision, Ruled
from toprope.events.receipt import Criterion, GoalSet, Judged, Mixed, MixKind, Proof, Receipted, RefusedAction
from toprope.events.session import StoppedBy, TurnEnded
from toprope.events.tasks import QuestionParked, QuestionSettled


class Account:
    def __init__(self) -> None:
        self.commands: list[CommandRun] = []  # since the last change to a file
        self.refused: dict[RefusedAction, None] = {}
        self.hosts: dict[str, None] = {}
        self.stopped_by: StoppedBy | None = None  # the last turn in which a model worked
        self.proof: Proof | None = None  # the last, unless the session has changed files since
        self.accepted_turn = 0  # the last whose receipt said passed or proven
        self.mixes: dict[tuple[MixKind, str, str], Mixed] = {}  # the last of each, by kind, folder and command
        self.goal = ""
        self.criteria: tuple[Criterion, ...] = ()
        self.is_judged = False  # a tester has seen the session's changes as they are
        self._turn, self._is_working = 0, False
        self._titles: dict[str, str] = {}  # of the calls that wait for a decision
        self._parked: dict[int, str] = {}  # the titles of a task's questions, by number

    @property
    def has_open_goal(self) -> bool:
        return not all(criterion.met for criterion in self.criteria)

    @property
    def numbered_criteria(self) -> str:
        """As the builder and the tester both get them."""
        return "\n".join(f"{number}. {each.text}" for number, each in enumerate(self.criteria, 1))

    def apply(self, event: Event) -> None:
        match event:
            case Prompt(agent="", local=False, steering=False):
                self._turn, self._is_working, self.stopped_by = event.turn, True, None
            case TurnEnded() if self._is_working:
                self.stopped_by, self._is_working = event.stopped_in_brief, False
            case FilesChanged(paths=[_, *_]):
                self.commands, self.proof, self.is_judged = [], None, False
                if not self.has_open_goal:  # it was met by other files than these, and is over
                    self.goal, self.criteria = "", ()
            case Rebased():
                self.proof, self.accepted_turn = None, 0
            case Result(ran=CommandRun() as ran):
                self.commands.append(ran)
            case Called():
                self._titles[event.call_id] = event.title
            case Decision():
                self._note(event, self._titles.pop(event.call_id, ""))
            case Access() if "analyse" not in event.effects:
                self._note(event, event.effect)
            case QuestionParked():
                self._parked[event.number] = event.title
            case QuestionSettled(allowed=False):
                self._refuse_parked(self._parked.get(event.number))
            case Mixed():
                self.mixes[event.kind, event.folder, event.command] = event
            case Receipted(receipt=receipt):
                self.proof = receipt.proof
                if receipt.proof.verdict in ("passed", "proven") and not receipt.stale:
                    self.accepted_turn = self._turn
            case GoalSet():
                self.goal, self.is_judged = event.text, False
                self.criteria = tuple(Criterion(text=text) for text in event.criteria)
            case Judged():
                self.criteria, self.is_judged = event.criteria, True

    def _refuse_parked(self, action: str | None) -> None:
        self.refused = dict.fromkeys(
            each.model_copy(update={"by": "user"}) if (each.action, each.by) == (action, "nobody") else each
            for each in self.refused
        )

    def _note(self, ruled: Ruled, action: str) -> None:
        if ruled.asked:  # this outcome replaces that of a time when nobody was there to answer
            self.refused = {each: None for each in self.refused if (each.action, each.by) != (action, "nobody")}
        if ruled.allowed:
            self.hosts |= dict.fromkeys(ruled.hosts)
        elif ruled.refusal and ruled.refusal.by != "session":
            self.refused[RefusedAction(action=action, by=ruled.refusal.by, cause=ruled.refusal.cause)] = None
