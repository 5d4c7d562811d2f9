"""The method table: what each request does, on whichever wire it came."""

import asyncio
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from toprope import __version__
from toprope.config.keys import require_key
from toprope.config.settings import McpServer
from toprope.edits.buffers import Buffers
from toprope.errors import AuthError, NotFoundError, SetupError
from toprope.events.session import Notice, Titled
from toprope.execution.editor import Reconfigured
from toprope.models.catalog import key_provider
from toprope.server import options, prompts, review, status
from toprope.server.avante import AvanteChat
from toprope.server.remote import AcpBuffers, RemoteEditor
from toprope.server.rpc import INVALID_PARAMS, Handler, Peer, RpcError
from toprope.session.search import search
from toprope.system.paths import real
from toprope.turns.host import Host
from toprope.turns.runner import Runner
from toprope_protocol import acp, extensions
from toprope_protocol.base import Wire
from toprope_protocol.methods import AGENT_METHODS

_PAGE = 200  # sessions
_CAPABILITIES: dict[str, JsonValue] = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {
        "list": {},
        "resume": {},
        "fork": {},
        "close": {},
        "delete": {},
        "additionalDirectories": {},
    },
}


class Api:
    def __init__(self, host: Host, peer: Peer, buffers: Buffers | None = None) -> None:
        """A wire that knows the editor's documents by its own means hands them in."""
        self._host, self._peer, self._buffers = host, peer, buffers
        self._client = acp.ClientCapabilities()
        self.handlers: dict[str, Handler] = {
            "initialize": self.initialize,
            "authenticate": self.authenticate,
            "session/new": self.new,
            "session/load": self.load,
            "session/resume": self.resume,
            "session/fork": self.fork,
            "session/list": self.list_sessions,
            "session/close": self.close_session,
            "session/delete": self.delete,
            "session/set_mode": self.set_mode,
            "session/set_config_option": self.set_config_option,
            "session/prompt": self.prompt,
            "session/cancel": self.cancel,
            "_toprope/steer": self.steer,
            "_toprope/withdraw": self.withdraw,
            "_toprope/status": partial(status.status, host),
            "_toprope/trust": partial(status.grant_trust, host),
            "_toprope/rename": self.rename,
            "_toprope/fork": self.fork_at,
            **{f"_toprope/{name}": partial(handler, host) for name, handler in review.METHODS.items()},
            **{name: partial(self._for_task, name) for name in AGENT_METHODS if name.startswith("_toprope/task/")},
        }

    async def initialize(self, request: acp.InitializeRequest) -> acp.InitializeResponse:
        self._client = request.client_capabilities or acp.ClientCapabilities()
        if request.client_info and request.client_info.name.lower().startswith("codecompanion"):
            # It reads from the disk but writes over the buffer, which loses unsaved text, and adds a blank line.
            self._client = self._client.model_copy(update={"fs": None})
        about = "Set your provider's key, such as ANTHROPIC_API_KEY, or run `toprope login` in a terminal."
        methods = [acp.AuthMethod(id="api-key", name="API key", description=about)]
        if self._client.auth and self._client.auth.terminal:
            about = "Stores an API key in the system keyring."
            methods = [acp.AuthMethod(type="terminal", id="login", name="Log in", description=about, args=["login"])]
        return acp.InitializeResponse(
            agent_capabilities=_CAPABILITIES,
            auth_methods=methods,
            agent_info=acp.Implementation(name="toprope", title="Toprope", version=__version__),
        )

    async def authenticate(self, request: acp.AuthenticateRequest) -> None:
        if request.method_id not in ("api-key", "login"):
            raise RpcError(INVALID_PARAMS, f"There is no auth method {request.method_id!r}.")
        if provider := default_key_provider(self._host):
            await asyncio.to_thread(require_key, provider, self._host.environ)

    async def new(self, request: acp.NewSessionRequest) -> acp.NewSessionResponse:
        if not Path(request.cwd).is_dir():
            raise RpcError(INVALID_PARAMS, f"The cwd {request.cwd} is not a folder.")
        return self._created(self._host.new(Path(request.cwd), self._editor), request)

    async def load(self, request: acp.OpenSessionRequest) -> acp.OpenSessionResponse:
        response = await self._reopen(request, will_replay=True)
        runner = self._host.runner(request.session_id)
        editor = _remote(runner)
        for update in editor.transcript.replay(runner.session.read_events(), is_in_turn=runner.is_in_turn):
            editor.send(update)
        return response

    async def resume(self, request: acp.OpenSessionRequest) -> acp.OpenSessionResponse:
        return await self._reopen(request, will_replay=False)

    async def _reopen(self, request: acp.OpenSessionRequest, *, will_replay: bool) -> acp.OpenSessionResponse:
        self._require_whole_id(request.session_id)
        if (runner := self._host.runners.get(request.session_id)) and not runner.project.workspace.is_dir():
            await self._host.close_session(request.session_id)  # its folder was moved while it was open
        if runner := self._host.runners.get(request.session_id):
            asyncio.get_running_loop().call_soon(runner.editor.show, Reconfigured())
        else:
            moves: list[str] = []
            runner = self._host.open(request.session_id, self._editor, Path(request.cwd), on_move=moves.append)
            if moves and not will_replay:
                runner.editor.show(Notice(text=moves[0]))
            runner.warm_up()
        return self._opened(runner, request)

    async def fork(self, request: acp.OpenSessionRequest) -> acp.NewSessionResponse:
        return self._created(self._host.fork(request.session_id, self._editor), request)

    async def fork_at(self, request: extensions.ForkRequest) -> acp.NewSessionResponse:
        return self._created(self._host.fork(request.session_id, self._editor, request.turn), None)

    async def list_sessions(self, request: acp.ListSessionsRequest) -> acp.ListSessionsResponse:
        if not re.fullmatch("[0-9]{1,9}", cursor := request.cursor or "0"):
            raise RpcError(INVALID_PARAMS, "The cursor is not one that session/list gave.")
        summaries, _ = self._host.store.summaries(real(Path(request.cwd)) if request.cwd else None)
        titled, query = [summary for summary in summaries if summary.title], request.meta.search if request.meta else ""
        found = await asyncio.to_thread(search, self._host.store, titled, query)
        used, end = [summary for summary in titled if summary.id in found], int(cursor) + _PAGE
        sessions = [
            acp.SessionInfo(
                session_id=summary.id,
                cwd=summary.workspace,
                title=summary.title,
                updated_at=datetime.fromtimestamp(summary.updated, UTC).isoformat(timespec="seconds"),
                _meta=acp.SessionMeta(
                    cost_usd=summary.cost_usd,
                    verdict=summary.verdict,
                    stopped_by=summary.stopped_by,
                    excerpt=found[summary.id],
                ),
            )
            for summary in used[int(cursor) : end]
        ]
        return acp.ListSessionsResponse(sessions=sessions, next_cursor=str(end) if len(used) > end else None)

    async def close_session(self, request: acp.SessionRequest) -> None:
        self._host.runner(request.session_id)
        await self._host.close_session(request.session_id)

    async def delete(self, request: acp.SessionRequest) -> None:
        from toprope.tasks.deleting import delete_session  # not at the top: opening a session needs none of it

        self._require_whole_id(request.session_id)
        await self._host.close_session(request.session_id)
        delete_session(self._host.folders, request.session_id)

    async def set_mode(self, request: acp.SetModeRequest) -> None:
        options.choose(self._host.runner(request.session_id), "mode", request.mode_id)

    async def set_config_option(self, request: acp.SetConfigRequest) -> acp.SetConfigResponse:
        runner = self._host.runner(request.session_id)
        options.choose(runner, request.config_id, request.value)
        return acp.SetConfigResponse(config_options=options.config_options(runner))

    async def prompt(self, request: acp.PromptRequest) -> acp.PromptResponse:
        runner = self._host.runner(request.session_id)
        try:
            ending = await runner.prompt(
                _remote(runner).avante.unwrap(request.prompt) or prompts.from_blocks(request.prompt)
            )
        except AuthError as error:
            if not self._buffers:  # over ACP: Zed shows no text of this error, unless it comes from `session/new`
                runner.editor.show(Notice(text=runner.session.redact(str(error)), mark="failure"))
            raise
        meta = None if ending.checks_passed is None else acp.PromptMeta(checks_passed=ending.checks_passed)
        return acp.PromptResponse(stop_reason=ending.stop, _meta=meta)

    async def cancel(self, request: acp.SessionRequest) -> None:
        self._host.runner(request.session_id).cancel()

    async def steer(self, request: acp.PromptRequest) -> None:
        await self._host.runner(request.session_id).steer(prompts.from_blocks(request.prompt))

    async def withdraw(self, request: extensions.WithdrawRequest) -> None:
        self._host.runner(request.session_id).withdraw(request.newer)

    async def _for_task(self, method: str, request: Wire) -> Wire:
        from toprope.server import tasks  # not at the top: opening a session needs none of it

        return await tasks.METHODS[method.rpartition("/")[2]](self._host, request)

    async def rename(self, request: extensions.RenameRequest) -> None:
        titled = Titled(title=" ".join(request.title.split()) or "Untitled")
        if runner := self._host.runners.get(request.session_id):
            runner.session.record(titled)
        else:
            self._host.store.append(request.session_id, titled)

    def _require_whole_id(self, session_id: str) -> None:
        if self._host.store.find(session_id).parent.name != session_id:
            raise NotFoundError(f"There is no session {session_id!r}.")

    def _editor(self, session_id: str) -> RemoteEditor:
        fs, wishes = self._client.fs, self._client.meta or acp.ClientMeta()
        avante = AvanteChat()
        served = AcpBuffers(self._peer, session_id, fs.write_text_file, avante) if fs and fs.read_text_file else None
        return RemoteEditor(self._host, self._peer, session_id, wishes, self._buffers or served, avante)

    def _opened(self, runner: Runner, request: acp.NewSessionRequest | None) -> acp.OpenSessionResponse:
        """Takes the servers and folders that the editor brings."""
        if request:
            runner.editor_servers.update({server.name: _definition(server) for server in request.mcp_servers})
            runner.project.open_other_roots(map(Path, request.additional_directories or ()))
        return _remote(runner).opened()

    def _created(self, runner: Runner, request: acp.NewSessionRequest | None) -> acp.NewSessionResponse:
        runner.warm_up()  # it begins after this answer is out; editors drop updates that come earlier
        return acp.NewSessionResponse(session_id=runner.session.id, **dict(self._opened(runner, request)))


def default_key_provider(host: Host) -> str | None:
    """Whose key a session would need here, before any is open. Editors start us in the project."""
    try:
        return key_provider(host.project(Path.cwd()).config.settings.model, host.environ)
    except SetupError:  # opening the session says what is wrong, where the user sees it
        return None


def _definition(server: acp.McpServer) -> McpServer:
    env, headers = ({pair.name: pair.value for pair in pairs} for pairs in (server.env, server.headers))
    return McpServer(command=server.command, args=tuple(server.args), env=env, url=server.url, headers=headers)


def _remote(runner: Runner) -> RemoteEditor:
    assert isinstance(runner.editor, RemoteEditor)
    return runner.editor
