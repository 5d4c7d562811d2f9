"""Windows' reports of changes below a folder, read from the system itself.

When its buffer overflows, Windows drops all that it holds, and says so. watchfiles does not pass that on.
"""

import ctypes
import re
import struct
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from ctypes import wintypes
from pathlib import Path

from toprope.system.inotify import FolderEvent

assert sys.platform == "win32"

_LIST_DIRECTORY, _SHARE_ALL, _OPEN_EXISTING, _BACKUP_SEMANTICS, _OVERLAPPED = 0x1, 0x7, 3, 0x2000000, 0x40000000
_WANTED = 0x15F  # names of files and folders, attributes, size, times of writing and creation, and security
_MODIFIED = 3
_OVERFLOW = 1022  # ERROR_NOTIFY_ENUM_DIR
_BUFFER_BYTES = 1 << 16  # the most that a network drive takes
_WAIT_MILLISECONDS = 10
_HEADER = struct.Struct("III")
_SHORT_NAME = re.compile(r"~\d")  # as in `PROGRA~1`, by which Windows may name a folder


class _Overlapped(ctypes.Structure):
    _fields_ = (("status", ctypes.c_size_t * 2), ("offset", ctypes.c_uint64), ("event", wintypes.HANDLE))


def batches(root: Path) -> Generator[set[FolderEvent] | None, None, None]:
    """Each is what has come since the last, after a short wait if nothing has; or None if some are lost.

    The watch starts with the first, and fails once the thread that asked for the last has ended.
    """
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.restype = kernel.CreateEventW.restype = wintypes.HANDLE
    buffer, size = ctypes.create_string_buffer(_BUFFER_BYTES), wintypes.DWORD()

    def opened(handle: int | None) -> wintypes.HANDLE:
        if handle in (None, wintypes.HANDLE(-1).value):
            raise ctypes.WinError(ctypes.get_last_error())
        handles.callback(kernel.CloseHandle, wintypes.HANDLE(handle))
        return wintypes.HANDLE(handle)

    def ask() -> bool:
        return bool(kernel.ReadDirectoryChangesW(folder, buffer, len(buffer), True, _WANTED, None, request, None))

    def wait() -> bool:
        return bool(kernel.GetOverlappedResult(folder, request, ctypes.byref(size), True))

    with ExitStack() as handles:
        flags = _BACKUP_SEMANTICS | _OVERLAPPED
        folder = opened(kernel.CreateFileW(str(root), _LIST_DIRECTORY, _SHARE_ALL, None, _OPEN_EXISTING, flags, None))
        answered = opened(kernel.CreateEventW(None, True, False, None))
        request = ctypes.pointer(_Overlapped(event=answered))
        batch: set[FolderEvent] | None = set()
        while ask():
            try:
                yield batch
                while kernel.WaitForSingleObject(answered, _WAIT_MILLISECONDS):
                    yield set()
            except BaseException:  # the system may write to the buffer until the request has ended
                kernel.CancelIoEx(folder, request)
                wait()
                raise
            if wait():
                batch = _read(ctypes.string_at(buffer, size.value))
            elif ctypes.get_last_error() == _OVERFLOW:
                batch = None
            else:
                break
        raise ctypes.WinError(ctypes.get_last_error())


def _read(data: bytes) -> set[FolderEvent] | None:
    """An empty answer is the other way in which Windows tells of an overflow."""
    events = set(_events(data)) if data else None
    return None if events is None or any(_SHORT_NAME.search(event.folder) for event in events) else events


def _events(data: bytes) -> Iterator[FolderEvent]:
    offset, step = 0, -1
    while step:
        step, action, length = _HEADER.unpack_from(data, offset)
        start, offset = offset + _HEADER.size, offset + step
        path = data[start : start + length].decode("utf-16-le", "surrogatepass")
        folder, _, name = path.replace("\\", "/").rpartition("/")
        yield FolderEvent(folder, name, replaced=action != _MODIFIED)
