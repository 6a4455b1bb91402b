"""What POSIX alone promises to survive a power cut, worked out from a program's system calls.

Real filesystems order more than that, so a missing fsync can hide on them. Here it cannot: bytes
are durable only after an fsync of their file, and a name only after one of its folder. The rules
are those of common/save/commit.h (C), common/rollback/rollback.h (R), the ledger (L) and
packing (P).
"""

import os
from pathlib import Path

WRITES = ("write", "pwrite64", "writev", "pwritev", "copy_file_range", "sendfile", "ftruncate")
FICLONE = 0x40049409


class Node:
    def __init__(self):
        self.dirty = False  # has bytes that no fsync has covered
        self.names = {}
        self.unsynced = set()  # names that came, went or changed since its last fsync


def existing_paths(root):
    return [path.relative_to(root).parts for path in sorted(root.rglob("*"))]


class Model:
    """All that exists at the start is taken to be durable, but for the name of an empty root."""

    def __init__(self, root, existing):
        self.root, self.top = root, Node()
        self.made = set()  # paths that were written or named
        self.changed_live, self.broken = set(), []
        self.unlogged = set()  # changed in place since a log was last synced
        self.root_is_durable, self.acknowledged = bool(existing), False
        for parts in existing:
            self.find(parts[:-1]).names[parts[-1]] = Node()

    def parts(self, path):
        path = Path(os.path.normpath(path))
        return path.relative_to(self.root).parts if path.is_relative_to(self.root) else None

    def find(self, parts):
        node = self.top
        for name in parts:
            node = node and node.names.get(name)
        return node

    def is_durable(self, parts):
        """Also true of a file whose removal is."""
        node = self.top
        for name in parts:
            if name in node.unsynced or not self.root_is_durable:
                return False
            if not (node := node.names.get(name)):
                return True
        return not node.dirty

    def require(self, rule, call, paths):
        self.broken += [(rule, call, path) for path in paths if not self.is_durable(path)]

    def made_in(self, *folders):
        """This run's files in those folders of the store, if they are still there."""
        inside = [path for path in self.made if len(path) == 3 and path[0] == ".ckptsafe"]
        return [p for p in inside if p[1] in folders and p[2][0] != "." and self.find(p)]

    def set_name(self, parts, node):
        folder = self.find(parts[:-1])
        folder.unsynced.add(parts[-1])
        if node:
            folder.names[parts[-1]] = node
            self.made.add(parts)
        else:
            folder.names.pop(parts[-1], None)

    def before_live_change(self, call, parts):
        self.require("C2, R3", call, self.made_in("loose", "held", "ledger"))
        self.require("C2", call, self.made_in("logs"))
        self.changed_live.add(parts)

    def before_removal(self, call, parts):
        """What takes the place of a file of the store is durable before that file goes."""
        if len(parts) == 3 and parts[1] in ("loose", "packs", "held", "logs", "ledger"):
            others = set(self.made_in("packs", "ledger", "loose")) - {parts}
            self.require("P", call, others if parts[1] == "packs" or parts not in self.made else ())

    def acknowledge(self, call):
        # A program's own deletions, after its save has returned, are promised nothing.
        self.require("C3, R4", call, () if self.acknowledged else self.changed_live)
        self.require("C2", call, self.made_in("loose", "ledger", "mirror", "packs"))
        self.broken += [("C2", call, path) for path in self.unlogged]
        self.require("C2", call, self.made & {(".ckptsafe", "format")})

    def apply(self, call):
        path, other = self.parts(call.path or "/"), self.parts(call.other or "/")
        if call.name == "write" and call.path.startswith("pipe:"):
            self.acknowledge(call)
            self.acknowledged = True
        self.root_is_durable |= call.name == "fsync" and call.path == str(self.root.parent)
        if call.result < 0 or path is None:
            return
        node = self.find(path)
        if call.name.startswith("mkdir") or (
            call.name.startswith("open") and call.flags & os.O_CREAT
        ):
            if path[1:2] == ("ledger",) or path[-1].startswith(".ckptsafe-staged"):
                self.require("C3, R4", call, self.changed_live)
            if path[1:2] == ("mirror",):  # which says that the commit has happened
                self.require("L", call, self.made_in("ledger"))
            if call.name.startswith("mkdir") and is_live(path):
                self.require("C2", call, self.made_in("logs"))
            if not node:
                self.set_name(path, Node())
        elif node and (call.name in WRITES or (call.name, call.flags) == ("ioctl", FICLONE)):
            if is_live(path) and not node.dirty:
                self.before_live_change(call, path)
            self.unlogged |= {path} if is_live(path) else set()
            node.dirty = True
            self.made.add(path)
        elif node and call.name in ("fsync", "fdatasync"):
            node.dirty = False
            node.unsynced.clear()
            if path[1:2] == ("logs",):
                self.unlogged.clear()
        elif call.name.startswith(("rename", "link")):
            if is_live(other):
                if node.dirty:
                    self.broken.append(("C1, R2", call, path))
                self.before_live_change(call, other)
            self.set_name(other, node)
            if call.name.startswith("rename"):
                self.set_name(path, None)
        elif call.name.startswith(("unlink", "rmdir")):
            self.before_removal(call, path)
            if is_live(path) and "." in path[-1]:  # an empty folder has nothing to lose
                self.before_live_change(call, path)
            self.set_name(path, None)


def is_live(parts):
    return not any(name.startswith(".") or name.endswith(".tmp") for name in parts)


def broken_rules(root, existing, calls):
    model = Model(root, existing)
    for call in calls:
        model.apply(call)
    model.acknowledge("the end")
    return model.broken
