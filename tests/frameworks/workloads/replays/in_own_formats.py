"""Writers with a format of their own. Here its start and end are real, with the state between."""

import os
import shutil
import struct
import uuid
from pathlib import Path

from kit import highest

from .files import append_line, remove, write_synced
from .state import PERIOD


class OwnFormat:
    """A subclass has frame(step, size): the bytes before and after `size` bytes of state."""

    def content(self, state, n):
        inside = struct.pack("<q", n) + state.raw
        head, tail = self.frame(n * PERIOD, len(inside))
        return head + inside + tail

    def load(self, state, path):
        if os.path.exists(path):
            saved = Path(path).read_bytes()
            head, _ = self.frame(0, 8 + len(state.raw))
            (n,) = struct.unpack_from("<q", saved, len(head))
            state.raw = saved[len(head) + 8 :][: len(state.raw)]
            assert saved == self.content(state, n), f"{path} is damaged"
            return n


class Flax(OwnFormat):
    def frame(self, step, size):
        array = b"\x93\x91\xcd" + struct.pack(">H6sBH", size, b"\xa5uint8", 0xC5, size)
        extension = struct.pack(">BHB", 0xC8, len(array) + size, 1)
        head = b"\x82\xa4step\xcd" + struct.pack(">H", step) + b"\xa6params"
        return head + extension + array, b""

    def save(self, state, n):
        Path("checkpoint_tmp").write_bytes(self.content(state, n))
        os.rename("checkpoint_tmp", f"checkpoint_{n * PERIOD}")
        remove(f"checkpoint_{(n - 1) * PERIOD}")

    def resume(self, state):
        return self.load(state, f"checkpoint_{highest('checkpoint_*')}")


class XGBoost(OwnFormat):
    def frame(self, step, size):
        length = struct.Struct(">cq").pack
        head = b"{%blearner{%btrees[$U#%b" % (length(b"L", 7), length(b"L", 5), length(b"L", size))
        return head, b"}}"

    def save(self, state, n):
        Path(f"model_{n * PERIOD}.ubj").write_bytes(self.content(state, n))

    def resume(self, state):
        return self.load(state, f"model_{highest('model_*.ubj')}.ubj")


class LightGBM:
    """Its Python library adds a line to the file that the C++ one has closed."""

    SNAPSHOT = "LightGBM_model.txt.snapshot_iter_"

    def save(self, state, n):
        tree = f"Tree=0\nleaf_value={state.raw.hex()}\n\n\n"
        Path(f"{self.SNAPSHOT}{n * PERIOD}").write_text(
            f"tree\nversion=v4\ntree_sizes={len(tree)}\n\n{tree}end of trees\n\n"
            "feature_importances:\n\nparameters:\n[boosting: gbdt]\n\nend of parameters\n"
        )
        append_line(f"{self.SNAPSHOT}{n * PERIOD}", "\npandas_categorical:null")

    def resume(self, state):
        if step := highest(self.SNAPSHOT + "*"):
            trees, _ = Path(f"{self.SNAPSHOT}{step}").read_text().split("end of trees")
            state.raw = bytes.fromhex(trees.partition("leaf_value=")[2])
            return step // PERIOD


class CatBoost(OwnFormat):
    SNAPSHOT = "experiment.cbsnapshot"

    def frame(self, step, size):
        return struct.pack("<I3sI2s", 3, b"CPU", 2, b"{}"), b""

    def save(self, state, n):
        append_line("learn_error.tsv", n)
        staging = f"{uuid.uuid4().bytes.hex('-', 4)}.tmp"
        write_synced(staging, self.content(state, n))
        os.rename(staging, f"{self.SNAPSHOT}.bak")
        os.rename(f"{self.SNAPSHOT}.bak", self.SNAPSHOT)

    def resume(self, state):
        return self.load(state, self.SNAPSHOT)


class Darknet(OwnFormat):
    def frame(self, step, size):
        return struct.pack("<3iQ", 0, 2, 5, step * 64), b""

    def save(self, state, n):
        for name in (n * PERIOD, "last"):
            Path(f"yolov4_{name}.weights").write_bytes(self.content(state, n))

    def resume(self, state):
        return self.load(state, "yolov4_last.weights")


class Gromacs(OwnFormat):
    def frame(self, step, size):
        def strings(*words):
            return b"".join(struct.pack(">I", len(w)) + w + bytes(-len(w) % 4) for w in words)

        head = struct.pack(">i", 171817) + strings(b"2022.5", b"", b"", b"", b"gmx", b"today")
        head += struct.pack(">2i", 22, 0) + strings(b"host")
        head += struct.pack(">7iqd", 64, 1, 0, 0, 0, 0, 1, step, step / 1000)
        return head, struct.pack(">i", 171819)

    def save(self, state, n):
        append_line("md.log", f"Writing checkpoint, step {n * PERIOD}")
        write_synced(f"state_step{n * PERIOD}.cpt", self.content(state, n))
        if os.path.exists("state.cpt"):
            shutil.copyfile("state.cpt", "state_prev.cpt")
        os.rename(f"state_step{n * PERIOD}.cpt", "state.cpt")

    def resume(self, state):
        return self.load(state, "state.cpt")


class Lammps(OwnFormat):
    MAGIC = b"LammpS RestartT\0"

    def frame(self, step, size):
        version = struct.pack("<4i12s", 1, 2, 0, 12, b"29 Sep 2021")
        widths = struct.pack("<8i", 1, 4, 48, 4, 2, 4, 3, 8)
        units_and_step = struct.pack("<2i3siq", 4, 3, b"lj", 5, step)
        return self.MAGIC + version + widths + units_and_step, self.MAGIC

    def save(self, state, n):
        append_line("log.lammps", n * PERIOD)
        Path(f"melt.restart.{n * PERIOD}").write_bytes(self.content(state, n))

    def resume(self, state):
        return self.load(state, f"melt.restart.{highest('melt.restart.*')}")


class OpenMM(OwnFormat):
    def frame(self, step, size):
        context = struct.pack("<i9s2idq", 9, b"Reference", 50, 3, step / 1000, step)
        return b"OpenMM Binary Checkpoint\n\0" + context, b""

    def save(self, state, n):
        Path("run.chk.0.tmp").write_bytes(self.content(state, n))
        os.rename("run.chk.0.tmp", "run.chk")

    def resume(self, state):
        return self.load(state, "run.chk")
