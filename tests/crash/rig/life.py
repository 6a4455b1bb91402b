"""A checkpoint directory through many operations, and what the promises say it must hold."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from support import CKPTSAFE, SHIM, run

from .faults import HANG, NO_FAULT, SAVER
from .layouts import content_hash, number_of

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}


class Life:
    """Saves are numbered from 1, and 0 is no save at all."""

    def __init__(self, folder, layout, saves=3, env=None):
        self.folder, self.layout = Path(folder).absolute(), layout
        self.env = NO_KEEPER | (env or {})
        self.begun = 0  # the last save that was started
        self.resumable = {0}  # a resume must find one of these
        self.kept = set()  # history must have each of these
        self.versions = {}  # each number's files, as first seen
        self.folder.mkdir(parents=True, exist_ok=True)
        if saves:
            self.save(saves)

    def save_steps(self, count):
        numbers = range(self.begun + 1, self.begun + count + 1)
        self.begun += count
        self.resumable |= set(numbers)
        return [step for number in numbers for step in self.layout.steps(self.folder, number)]

    def acknowledge(self, stdout):
        for number in map(int, stdout.split()):
            self.kept.add(number)
            self.resumable = set(range(number, self.begun + 1))

    def save(self, count=1, fault=NO_FAULT, env=None, trusted=True):
        """With `trusted` off, a save that returns has not thereby promised anything."""
        done = fault.run([SAVER, *self.save_steps(count)], SHIM, self.env | (env or {}))
        if trusted:
            self.acknowledge(done.stdout)
        return done

    def command(self, *args, fault=NO_FAULT):
        return fault.run([CKPTSAFE, "-C", self.folder, *args], "", self.env)

    def recover(self, fault=NO_FAULT):
        return self.command("recover", fault=fault)

    def pack(self, fault=NO_FAULT):
        return self.command("pack", fault=fault)

    def prune(self, fault=NO_FAULT):
        newest = [version for version in self.log() if version["state"] == "complete"][:1]
        self.kept = {number for number in self.kept if self.version_of(number, newest)}
        return self.command("prune", "--keep", "2", fault=fault)

    def rollback(self, number, fault=NO_FAULT):
        log = self.log()
        ref = self.version_of(number, log)
        # Once its own version is pruned, a step folder may be found only beside later ones.
        files = next(version["files"] for version in log if f"v{version['version']}" == ref)
        number = max(map(int, re.findall(r"checkpoint-(\d+)", str(files))), default=number)
        self.resumable.add(number)
        done = self.command("rollback", ref, fault=fault)
        if done.returncode == 0:
            self.resumable = {number}
        return done

    def log(self):
        return json.loads(self.command("log", "--json").stdout)

    def version_of(self, number, log):
        """The first complete version with all of that save."""
        paths = self.layout.paths(number)
        wanted = {(path, content_hash(Path(path).name, number)) for path in paths}
        for version in reversed(log):
            files = {(file["path"], file["xxh128"]) for file in version["files"]}
            if version["state"] == "complete" and wanted <= files:
                return f"v{version['version']}"
        return None

    def live_files(self):
        found = [*self.folder.glob("[!.]*"), *self.folder.glob("[!.]*/[!.]*")]
        return [path for path in found if path.is_file() and path.suffix != ".tmp"]

    def check_whole(self):
        """What a reader with no tool of ours sees."""
        for path in self.live_files() if self.layout.atomic else ():
            assert number_of(path) is not None, f"{path} is torn"

    def check_resume(self):
        paths = self.layout.resumed_from(self.folder)
        numbers = [number_of(path) if path.exists() else 0 for path in paths]
        assert len(set(numbers)) == 1, f"a mixed set: {numbers}"
        assert numbers[0] in self.resumable, f"resumes from {numbers[0]}, not {self.resumable}"
        self.resumable = {numbers[0]}

    def check_history(self):
        log = self.log()
        for version in log:
            files = self.versions.setdefault(version["version"], version["files"])
            assert files == version["files"], f"v{version['version']} has changed"
        for number in self.kept:
            version = self.version_of(number, log)
            assert version, f"save {number} is not in history: {log}"
            # `verify` reads every version against these hashes. Two are also restored.
            if number not in (min(self.kept), max(self.kept)):
                continue
            copy = Path(tempfile.mkdtemp(dir="/dev/shm"))
            try:
                self.command("restore", version, "--to", copy)
                assert {number_of(copy / path) for path in self.layout.paths(number)} == {number}
            finally:
                shutil.rmtree(copy)
        self.command("verify")

    def check(self, *, whole=True, by_resuming=False):
        """With `whole` off, files may be torn until recovery has run."""
        if whole:
            self.check_whole()
        if by_resuming:
            NO_FAULT.run([SAVER, "list", self.folder], SHIM, self.env)
        else:
            done = run(
                CKPTSAFE, "-C", self.folder, "recover", env=self.env, status=None, timeout=HANG
            )
            if done.returncode and not self.kept and not (self.folder / ".ckptsafe").exists():
                return self.check_resume()
            assert done.returncode == 0, done.stderr
        if not whole:
            self.check_whole()
        self.check_resume()
        self.check_history()
        return None
