"""Launches Python programs by forking a process that has already paid for their imports.

Each launch has its own process, session, folder, output and CKPTSAFE_RUN. It inherits the other
settings and the preloads of the launcher, so tests of those start real processes instead.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import uuid
from pathlib import Path

from .processes import PATIENCE, check_status, start

SERVER = Path(__file__).with_name("launcher_server.py")


class Launcher(contextlib.ExitStack):
    def __init__(self, modules, *, preload=(), interpreter=sys.executable, prefix=(), env=None):
        super().__init__()
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.channel.settimeout(PATIENCE)
        self.enter_context(self.channel)
        settings = {"LD_PRELOAD": " ".join(map(str, preload)), "OMP_NUM_THREADS": 1} | (env or {})
        argv = [*prefix, interpreter, SERVER, *modules]
        with theirs:
            self.enter_context(
                start(*argv, env=settings, stdin=theirs, stdout=None, stderr=None, cwd="/")
            )

    def run(self, program, *args, cwd=".", env=None, status=0):
        """Like processes.run(). `program` is a script's Path, or source text."""
        request = {
            "code": None if isinstance(program, Path) else textwrap.dedent(program),
            "argv": [str(program) if isinstance(program, Path) else "-c", *map(str, args)],
            "cwd": os.path.abspath(cwd),
            "env": {"CKPTSAFE_RUN": uuid.uuid4().hex} | {k: str(v) for k, v in (env or {}).items()},
        }
        # A program that loads a torn file may print bytes that are no text, as LightGBM does.
        with (
            tempfile.TemporaryFile("a+", errors="surrogateescape") as out,
            tempfile.TemporaryFile("a+", errors="surrogateescape") as err,
        ):
            message = json.dumps(request).encode()
            socket.send_fds(self.channel, [message], [out.fileno(), err.fileno()])
            code = self._wait()
            out.seek(0)
            err.seek(0)
            done = subprocess.CompletedProcess(request["argv"], code, out.read(), err.read())
        return check_status(done, status)

    def _wait(self):
        pid = int(self.channel.recv(32))
        try:
            return int(self.channel.recv(32))
        finally:
            _end_group(pid)


def _end_group(group):
    """The launch's orphans are this process's children, so it can wait until they are gone."""
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.killpg(group, signal.SIGKILL)
        while True:
            os.waitpid(-group, 0)
