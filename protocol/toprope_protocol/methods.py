"""Every method, with the models of its params and result. A method with no result is a notification."""

from typing import NamedTuple

from toprope_protocol import acp, extensions, tasks
from toprope_protocol.base import Empty, Wire
from toprope_protocol.receipt import Receipt
from toprope_protocol.updates import SessionNotification


class Signature(NamedTuple):
    params: type[Wire]
    result: type[Wire] | None


AGENT_METHODS = {
    "initialize": Signature(acp.InitializeRequest, acp.InitializeResponse),
    "authenticate": Signature(acp.AuthenticateRequest, Empty),
    "session/new": Signature(acp.NewSessionRequest, acp.NewSessionResponse),
    "session/load": Signature(acp.OpenSessionRequest, acp.OpenSessionResponse),
    "session/resume": Signature(acp.OpenSessionRequest, acp.OpenSessionResponse),
    "session/fork": Signature(acp.OpenSessionRequest, acp.NewSessionResponse),
    "session/list": Signature(acp.ListSessionsRequest, acp.ListSessionsResponse),
    "session/close": Signature(acp.SessionRequest, Empty),
    "session/delete": Signature(acp.SessionRequest, Empty),
    "session/set_mode": Signature(acp.SetModeRequest, Empty),
    "session/set_config_option": Signature(acp.SetConfigRequest, acp.SetConfigResponse),
    "session/prompt": Signature(acp.PromptRequest, acp.PromptResponse),
    "session/cancel": Signature(acp.SessionRequest, None),
    "_toprope/steer": Signature(acp.PromptRequest, Empty),
    "_toprope/withdraw": Signature(extensions.WithdrawRequest, Empty),
    "_toprope/trust": Signature(extensions.TrustRequest, Empty),
    "_toprope/status": Signature(extensions.StatusRequest, extensions.StatusResponse),
    "_toprope/rename": Signature(extensions.RenameRequest, Empty),
    "_toprope/checkpoints": Signature(acp.SessionRequest, extensions.CheckpointsResponse),
    "_toprope/changes": Signature(extensions.ChangesPageRequest, extensions.ChangesResponse),
    "_toprope/keep": Signature(extensions.ReviewRequest, extensions.Report),
    "_toprope/revert": Signature(extensions.ReviewRequest, extensions.Report),
    "_toprope/rewind": Signature(extensions.RewindRequest, extensions.Report),
    "_toprope/undo": Signature(extensions.UndoRequest, extensions.Report),
    "_toprope/redo": Signature(acp.SessionRequest, extensions.Report),
    "_toprope/receipt": Signature(extensions.ReceiptRequest, Receipt),
    "_toprope/fork": Signature(extensions.ForkRequest, acp.NewSessionResponse),
    "_toprope/task/start": Signature(tasks.StartTaskRequest, tasks.StartTaskResponse),
    "_toprope/task/list": Signature(tasks.ListTasksRequest, tasks.ListTasksResponse),
    "_toprope/task/tell": Signature(tasks.TellTaskRequest, tasks.TaskInfo),
    "_toprope/task/answer": Signature(tasks.AnswerTaskRequest, tasks.TaskInfo),
    "_toprope/task/stop": Signature(tasks.TaskRequest, tasks.TaskInfo),
    "_toprope/task/receipt": Signature(tasks.TaskRequest, Receipt),
    "_toprope/task/changes": Signature(tasks.TaskChangesRequest, extensions.ChangesResponse),
    "_toprope/task/steps": Signature(tasks.TaskStepsRequest, tasks.TaskStepsResponse),
    "_toprope/task/land": Signature(tasks.ForceTaskRequest, tasks.LandTaskResponse),
    "_toprope/task/drop": Signature(tasks.ForceTaskRequest, tasks.DropTaskResponse),
}

EDITOR_METHODS = {
    "session/update": Signature(SessionNotification, None),
    "session/request_permission": Signature(acp.PermissionRequest, acp.PermissionResponse),
    "fs/read_text_file": Signature(acp.ReadFileRequest, acp.ReadFileResponse),
    "fs/write_text_file": Signature(acp.WriteFileRequest, Empty),
    "_toprope/diagnostics": Signature(extensions.DiagnosticsRequest, extensions.DiagnosticsResponse),
}
