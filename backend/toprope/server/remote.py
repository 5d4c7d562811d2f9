"""The editor at the other end of the wire, as one session sees it."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from toprope.edits.buffers import Buffers
from toprope.errors import TopropeError
from toprope.execution.editor import Answer, Question, Reconfigured, Shown
from toprope.policy.wording import describe_grant
from toprope.sensors.problem import Problem
from toprope.server import options
from toprope.server.avante import AvanteChat
from toprope.server.rpc import CANCELLED, Peer, RpcError
from toprope.server.transcript import Transcript, call_fields, diff_content
from toprope.text import code
from toprope.turns.host import Host
from toprope_protocol import acp, extensions
from toprope_protocol.content import TextContent, ToolContent
from toprope_protocol.updates import ConfigUpdate, ModeUpdate, SessionNotification, Update

_DIAGNOSTICS_TIMEOUT = 3  # seconds
_FILE_TIMEOUT = 20  # seconds; some editors ignore a request that they do not know


class RemoteEditor:
    def __init__(
        self,
        host: Host,
        peer: Peer,
        session_id: str,
        wishes: acp.ClientMeta,
        buffers: Buffers | None,
        avante: AvanteChat,
    ) -> None:
        self._host, self._peer, self._id, self._wishes = host, peer, session_id, wishes
        self.transcript = Transcript(echo=wishes.echo)
        self.buffers, self.avante = buffers, avante
        self._announced: dict[str, Update] = {}

    def send(self, update: Update) -> None:
        self._peer.notify("session/update", SessionNotification(session_id=self._id, update=update))

    def show(self, item: Shown) -> None:
        if isinstance(item, Reconfigured):
            self._announce()
        for update in self.transcript.updates(item):
            self.send(update)

    def opened(self) -> acp.OpenSessionResponse:
        """The state that the answer to `session/new` or `session/load` carries. The commands follow as an update."""
        runner = self._host.runner(self._id)
        self.transcript.resume(runner.session.facts.cost_usd)
        mode, config = self._settings()
        self._announced = {update.session_update: update for update in (mode, config)}
        return acp.OpenSessionResponse(modes=options.modes(runner), config_options=config.config_options)

    async def ask(self, question: Question) -> Answer:
        # avante's buttons go by the id, and its "always" approves all else in the turn unseen.
        once = "allow_once" if self.avante.is_in_use else "once"
        may_stand = bool(question.grants) and not self.avante.is_in_use
        choices = [acp.PermissionOption(option_id=once, name="Allow once", kind="allow_once")]
        if may_stand:
            choices.append(acp.PermissionOption(option_id="always", name=question.standing, kind="allow_always"))
        choices.append(acp.PermissionOption(option_id="no", name="Refuse", kind="reject_once"))
        why = "\n\n".join(f"Asking because: {code(str(rule))}" for rule in question.rules[:10])
        content = [*diff_content(question.diffs), ToolContent(content=TextContent(text=why))]
        request = acp.PermissionRequest(
            session_id=self._id,
            tool_call=call_fields(question.call).model_copy(update={"content": content}),
            options=choices,
            _meta=acp.PermissionMeta(
                rule="; ".join(rule.text for rule in question.rules),
                source=question.rules[0].source,
                causes=[rule.cause for rule in question.rules],
                grants=[acp.Grant(**dict(grant), text=describe_grant(grant)) for grant in question.grants],
                for_good=question.is_for_good,
            ),
        )
        try:
            answer = acp.PermissionResponse.model_validate(
                await self._peer.request("session/request_permission", request)
            )
        except RpcError as error:
            return Answer("withdrawn" if error.code == CANCELLED else "absent")
        except ValidationError:
            return Answer("absent")
        match answer.outcome:
            case acp.PermissionOutcome(outcome="cancelled"):
                return Answer("withdrawn")
            case acp.PermissionOutcome(outcome="selected", option_id=chosen) if chosen == once:
                return Answer("once")
            case acp.PermissionOutcome(outcome="selected", option_id="always") if may_stand:
                return Answer("always")
        return Answer("no", (answer.meta and answer.meta.remark) or "")

    async def problems(self, paths: Sequence[Path], *, settle: bool) -> list[Problem] | None:
        if not self._wishes.diagnostics:
            return None
        request = extensions.DiagnosticsRequest(paths=list(map(str, paths)), settle=settle)
        try:
            answer = await asyncio.wait_for(self._peer.request("_toprope/diagnostics", request), _DIAGNOSTICS_TIMEOUT)
            found = extensions.DiagnosticsResponse.model_validate(answer).problems
        except (RpcError, ValidationError, TimeoutError):
            return None
        return None if found is None else [Problem(Path(p.path), p.line, p.severity, p.message) for p in found]

    def _settings(self) -> tuple[ModeUpdate, ConfigUpdate]:
        runner = self._host.runner(self._id)
        config = ConfigUpdate(config_options=options.config_options(runner))
        return ModeUpdate(current_mode_id=runner.settings.mode), config

    def _announce(self) -> None:
        runner = self._host.runners.get(self._id)
        for update in (options.commands(runner), *self._settings()) if runner else ():
            if self._announced.get(update.session_update) != update:
                self._announced[update.session_update] = update
                self.send(update)


@dataclass(frozen=True)
class AcpBuffers:
    """Files through ACP's `fs` capability."""

    peer: Peer
    session_id: str
    can_write: bool
    avante: AvanteChat
    saves: bool = True

    @property
    def edits_unsaved(self) -> bool:
        """avante writes the file, fails to reload a modified buffer, and never answers."""
        return not self.avante.is_in_use

    def unsaved(self) -> list[Path]:
        return []

    def open_files(self) -> Collection[Path]:
        return ()

    async def read(self, path: Path) -> str | None:
        request = acp.ReadFileRequest(session_id=self.session_id, path=str(path))
        try:
            answer = await asyncio.wait_for(self.peer.request("fs/read_text_file", request), _FILE_TIMEOUT)
            return acp.ReadFileResponse.model_validate(answer).content
        except (RpcError, ValidationError, TimeoutError):
            return None

    async def write(self, path: Path, before: str | None, after: str) -> None:
        if not self.can_write:  # the transaction then writes to the disk
            return
        request = acp.WriteFileRequest(session_id=self.session_id, path=str(path), content=after)
        try:
            await asyncio.wait_for(self.peer.request("fs/write_text_file", request), _FILE_TIMEOUT)
        except TimeoutError as error:
            raise TopropeError(f"the editor did not answer within {_FILE_TIMEOUT} seconds") from error
