"""What recovery may and must do after a made-up program, from what that program meant.

A directory is a dict from each path to the epoch that it holds, a pointer's target, or FOLDER.
"""

from programs.generator import CONSTANT, LONG

FOLDER = "folder"
STATE = ("optimizer", "optim", "opt_state", "scheduler")

GOOD = "good endings, all left alone"
SHOWN = "deaths inside a checkpoint that show, all put back"
UNTOLD = "deaths inside a checkpoint that nobody could tell from a good ending, all left alone"
OPEN = "endings that fit a break as well as a habit of short saves"


def apply(files, call):
    if call.verb in ("save", "text", "link", "mkdir"):
        held = CONSTANT if call.value == CONSTANT else call.epoch
        files[call.path] = {"save": held, "mkdir": FOLDER}.get(call.verb, call.value)
    elif call.verb in ("remove", "rmdir"):
        del files[call.path]


def files_after(calls):
    files = {}
    for call in calls:
        apply(files, call)
    return files


class Oracle:
    def __init__(self, program):
        self.program, self.experiment = program, program.experiments[-1]
        self.left = files_after(program.calls)
        own = self.experiment.calls
        self.epoch = max(call.epoch for call in own + program.cut_short)
        self.last = [call for call in own if call.epoch == self.epoch and call.unit]
        self.unit = self.last[-1].unit if self.last else ""
        self.done = [call for call in self.last if call.unit == self.unit]
        self.missing = [call for call in program.cut_short if call.unit == self.unit]
        self.is_checkpoint = self.unit.endswith(("main", "best"))

    def earlier(self):
        """The members of each earlier checkpoint of the unit that was saved last."""
        found = {}
        for call in self.experiment.calls:
            if call.verb == "save" and call.unit == self.unit and call.epoch < self.epoch:
                found.setdefault(call.epoch, set()).add(call.value)
        return list(found.values())

    def put_back(self):
        """The directory, had the unit's last checkpoint never been begun."""
        undone = {id(call) for call in self.done}
        return files_after(call for call in self.program.calls if id(call) not in undone)

    def pointer_dangles(self, files):
        experiment = self.experiment
        had = any(c.unit.endswith("pointer") and c.epoch < self.epoch for c in experiment.calls)
        return had and experiment.home + files.get(experiment.pointer_path, "-") not in files

    def kind_of_death(self):
        earlier, saved = self.earlier(), {call.value for call in self.done if call.verb == "save"}
        lacking = {call.value for call in self.missing if call.verb == "save"}
        at_once = self.program.calls[-2].value != LONG
        usual = [name for name in lacking if all(name in members for members in earlier)]
        habitual = all(saved <= members for members in earlier)
        if self.done[-1].verb == "cut":
            name = self.done[-1].value
            first_time = name in STATE or self.experiment.numbered and name != "meta.json"
            return SHOWN if (name in usual and habitual if earlier else first_time) else OPEN
        if not earlier:
            return UNTOLD if saved else OPEN
        if not saved:
            return SHOWN if at_once and len(earlier) > 1 else OPEN
        if habitual and any(name in STATE for name in usual):
            return SHOWN
        keys = self.experiment.keyed and not self.experiment.numbered
        only_sidecar = lacking == {"meta.json"} and len(saved) == 1 and not keys
        if habitual and usual and at_once and (len(earlier) > 1 or keys) and not only_sidecar:
            return SHOWN
        return OPEN

    def kind(self):
        spares = self.experiment.keep > 1  # so that rotation removes none that a resume needs
        harmless = ("cut", "remove", "rmdir") if spares else ("cut",)
        changed = any(call.verb not in harmless for call in self.done)
        if (
            self.missing
            and self.is_checkpoint
            and not changed
            and any(call.verb != "cut" for call in self.done)
        ):
            return OPEN
        if self.missing and changed and self.is_checkpoint:
            return self.kind_of_death()
        # The weights alone under a checkpoint's names, and then a bad end, are the very calls of a
        # run that was killed while it gathered its optimizer.
        main = [
            c for c in self.last if c.unit == self.experiment.named("main") and c.verb == "save"
        ]
        short = 0 < len(main) < len(self.experiment.members)
        if not main and not self.last:
            return self.kind_of_epoch_before()
        # So is a death in an extra that has come with each checkpoint so far.
        extras = [call for call in self.experiment.calls if call.value == CONSTANT]
        short |= len(extras) == self.epoch > 1 and extras[-1].verb == "cut"
        if main and short and self.program.ending != "exit":
            self.done = [call for call in self.last if not call.unit.endswith("best")]
            return OPEN
        return GOOD

    def kind_of_epoch_before(self):
        """It died before its epoch had saved anything, so the last save is of the one before."""
        self.epoch -= 1
        self.last = [
            call for call in self.experiment.calls if call.epoch == self.epoch and call.unit
        ]
        self.done, self.missing = [], []
        return self.kind() if self.epoch else GOOD

    def judge(self, found):
        """Returns the kind of ending, and what is wrong with the directory after recovery."""
        kind = self.kind()
        left, back = self.left, self.put_back()
        # What was removed to make way may come back, for a pointer that still names it.
        returned = left | {path: back[path] for path in (found.keys() & back.keys()) - left.keys()}
        allowed = {GOOD: [left], UNTOLD: [left], SHOWN: [back], OPEN: [left, returned, back]}[kind]
        if kind == GOOD and self.program.cut_short and self.pointer_dangles(left):
            kept = all(found.get(path) == value for path, value in left.items())
            wrong = self.pointer_dangles(found) or not kept
            return SHOWN, wrong and f"a dangling pointer: {found}"
        return kind, found not in allowed and f"{kind}: found {found}, not {allowed}"
