"""Starts `toprope` as a process of its own, forked from one that has paid for the slow imports already."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from multiprocessing import reduction

PATIENCE = 4 if sys.platform == "win32" else 1  # there each process starts from nothing
if sys.platform != "win32":
    CONTEXT = multiprocessing.get_context("forkserver")
    CONTEXT.set_forkserver_preload(["support.preload"])
os.environ["PYTHONPATH"] = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120 - for the fork server


class Descriptor:
    def __init__(self, number):
        self.number = number

    def __reduce__(self):
        return _received, (reduction.DupFd(self.number),)


def _received(duplicate):
    return duplicate.detach()


def _become_toprope(argv, env, cwd, descriptors):
    from toprope.cli.main import main
    from toprope.system import inotify

    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.argv = argv
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    if "WITHOUT_ROOT" in env and os.getuid() == 0:  # root ignores modes; in this namespace its files are a user's
        os.execvp("unshare", ["unshare", "--user", "--map-user=1000", "--map-group=1000", *argv])
    if "WITHOUT_INOTIFY" in env:  # as on macOS and Windows
        inotify.IS_AVAILABLE = False
    if argv[1:2] == ["task"]:
        from toprope.tasks import control

        control.spawn_worker = _fork_worker
    main()


def _fork_worker(task_id, lock, environ, cwd):
    """A task's process is spared the imports too. Those that an editor starts take the usual way."""
    if not os.fork():
        from toprope.tasks.worker import main

        os.setsid()
        os.closerange(3, lock)
        os.closerange(lock + 1, 1024)
        for number in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
        os.environ.clear()
        os.environ.update(environ)
        os.chdir(cwd)
        main(task_id, lock)


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, argv, env, cwd, files):
        descriptors = [Descriptor(file.fileno()) for file in files]
        self._process = CONTEXT.Process(target=_become_toprope, args=(argv, env, cwd, descriptors))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired("toprope", timeout)
        return self._process.exitcode


def _launch(argv, env, cwd, files):
    if sys.platform != "win32":
        return Forked(argv, env, cwd, files)
    streams = dict(zip(("stdin", "stdout", "stderr"), files, strict=True))
    program = [sys.executable, "-P", "-c", "from toprope.cli.main import main; main()"]
    return subprocess.Popen([*program, *argv[1:]], env=env, cwd=cwd, **streams)


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def start(argv, env, cwd, stderr):
    (its_input, stdin), (stdout, its_output) = _pipe(), _pipe()
    with its_input, its_output:
        process = _launch(argv, env, cwd, [its_input, its_output, stderr])
    process.stdin, process.stdout = stdin, stdout
    return process


def run(argv, env, cwd):
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = _launch(argv, env, cwd, [stdin, out, err])
        try:
            code = process.wait(90 * PATIENCE)
        finally:
            process.kill()
        out.seek(0), err.seek(0)
        return subprocess.CompletedProcess(argv, code, out.read().decode(), err.read().decode())
