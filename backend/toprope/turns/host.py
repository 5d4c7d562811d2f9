"""What one process shares between its sessions: the store, the models, and the sessions that are open."""

import asyncio
import gc
from collections.abc import Callable, Mapping
from pathlib import Path

from toprope.config.folders import Folders
from toprope.config.load import Layer
from toprope.config.settings import Settings
from toprope.context.project import Project
from toprope.errors import NotFoundError, SetupError
from toprope.events.session import Interruption
from toprope.execution.editor import Editor
from toprope.models.base import Model
from toprope.session.store import OpenLog, Store
from toprope.system.paths import real
from toprope.turns.moving import place_of, record_move
from toprope.turns.runner import Runner

EditorFor = Callable[[str], Editor]  # by session id
ModelOpener = Callable[[str, Settings, Mapping[str, str], Folders], Model]
_COLLECT_AFTER_SECONDS = 1  # by then the next session has opened, or the process has ended


class Host:
    def __init__(self, environ: Mapping[str, str], open_model: ModelOpener, flags: Layer | None = None) -> None:
        self.environ, self._open_model, self.flags = environ, open_model, flags or {}
        self.folders = Folders.find(environ)
        self.store = Store(self.folders)
        self.runners: dict[str, Runner] = {}
        self._models: dict[tuple[str, object], Model] = {}

    def project(self, workspace: Path, scratch: Path | None = None) -> Project:
        return Project(self.folders, real(workspace), self.environ, self.flags, scratch)

    def new(self, workspace: Path, editor: EditorFor) -> Runner:
        project = self.project(workspace)  # a bad config is reported before anything is made
        return self._adopt(self.store.create(project.workspace), editor, None)

    def open(
        self,
        session_id: str,
        editor: EditorFor,
        workspace: Path | None = None,
        *,
        here: Path | None = None,
        copy_in: Path | None = None,
        on_move: Callable[[str], None] | None = None,
    ) -> Runner:
        """The session must belong to `workspace`, if one is given. If its folder is gone, it moves there or `here`."""
        opened = self.store.copy(session_id, copy_in) if copy_in else self.store.open(session_id)
        return self._adopt(opened, editor, workspace, here, on_move)

    def fork(self, session_id: str, editor: EditorFor, turn: int | None = None) -> Runner:
        return self._adopt(self.store.fork(session_id, turn), editor, None)

    def runner(self, session_id: str) -> Runner:
        if session_id not in self.runners:
            raise NotFoundError(f"Session {session_id!r} is not open. Call session/new or session/load first.")
        return self.runners[session_id]

    def model(self, name: str, settings: Settings) -> Model:
        key = name, settings.models.get(name)
        if key not in self._models:
            self._models[key] = self._open_model(name, settings, self.environ, self.folders)
        return self._models[key]

    def saved_by_user(self, path: Path, data: bytes) -> None:
        for runner in self.runners.values():
            runner.saved_by_user(path, data)

    async def close_session(self, session_id: str, cause: Interruption = "close") -> None:
        if runner := self.runners.pop(session_id, None):
            await runner.close(cause)
            # Its parts refer to each other, and the collector hardly ever looks at objects as old as they are.
            asyncio.get_running_loop().call_later(_COLLECT_AFTER_SECONDS, gc.collect)

    async def close(self, cause: Interruption = "close") -> None:
        for session_id in list(self.runners):
            await self.close_session(session_id, cause)
        for model in self._models.values():
            await model.close()

    def _adopt(
        self,
        opened: OpenLog,
        editor: EditorFor,
        workspace: Path | None,
        here: Path | None = None,
        on_move: Callable[[str], None] | None = None,
    ) -> Runner:
        try:
            place = place_of(opened, self.folders, workspace or here)
            if workspace and real(workspace) != place:
                raise SetupError(f"Session {opened.id} belongs to {opened.workspace}. Open it from there.")
            project = self.project(place, opened.scratch)
            runner = Runner(opened, project, editor(opened.id), self.model)
            if place != opened.workspace:
                notice = record_move(runner.session, opened.workspace, project)
                if on_move:
                    on_move(notice)
            self.runners[opened.id] = runner
            return runner
        except BaseException:
            opened.release()
            raise
