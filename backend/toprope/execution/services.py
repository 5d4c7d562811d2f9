"""What a session's actions work with, from its start to its end."""

from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from toprope.checkpoints.capture.checkpoints import Checkpoints
from toprope.config.keys import known_keys
from toprope.context.project import Project
from toprope.edits.files import Files
from toprope.events.files import CheckpointEvent
from toprope.execution.editor import Editor
from toprope.execution.gatekeeper import Gatekeeper
from toprope.execution.held_imports import held_import
from toprope.mcp.context import ServerContext
from toprope.mcp.servers import Servers
from toprope.sandbox.sandbox import Sandbox
from toprope.sensors.language_servers import LanguageServers
from toprope.session.session import Session


class Services:
    def __init__(self, session: Session, project: Project, editor: Editor, gate: Gatekeeper, scratch: Path) -> None:
        workspace, environ = project.workspace, project.environ
        scratch.mkdir(mode=0o700, exist_ok=True)
        self.files = Files(project.state_folder("journal"), editor.buffers)
        self.sandbox = Sandbox(
            tree=project.tree,
            folder=project.sandbox_folder(),
            scratch=scratch,
            environ=environ,
            permit=gate.permit,
            notify=lambda text: session.say(text, "warning"),
            make_room=project.folders.make_room,
        )
        self.checkpoints = Checkpoints(
            folder=project.state_folder("checkpoints"),
            tree=project.tree,
            budgets=project.config.settings.checkpoints,
            logged=[event for event in session.read_events() if isinstance(event, CheckpointEvent)],
            record=session.record,
            notify=session.warn_once,
            hides=lambda path: bool(project.paths.for_commands.hides(path)),
            secrets=lambda: known_keys(environ),
            own=project.paths.own,
            session=session.id,
            is_copy=session.is_copy,
        )
        project.imports.held = partial(held_import, session, project, self.checkpoints)
        self.language_servers = LanguageServers(
            sandbox=self.sandbox, workspace=workspace, environ=environ, permit=gate.permit, notify=session.warn_once
        )
        self.mcp_servers = Servers(
            ServerContext(
                folders=project.folders,
                workspace=workspace,
                roots=lambda: (workspace, *project.paths.other_roots),
                is_trusted=lambda: project.config.trusted,
                environ=environ,
                permit=gate.permit,
                confirm=gate.confirm,
                notify=session.warn_once,
            )
        )

    async def close(self) -> None:
        async with AsyncExitStack() as stack:
            for service in (self.checkpoints, self.sandbox, self.language_servers, self.mcp_servers):
                stack.push_async_callback(service.close)
