"""Makes up a training program from a seed, as the calls that it makes up to its ending.

It knows what the program means: which files its resume loads together (a unit), and where in which
checkpoint it was cut short. Nothing here knows how ckptsafe comes to its verdicts.
"""

import random
from dataclasses import dataclass, field

TRAINING, VALIDATION, LONG = 60, 60, 700  # milliseconds
CONSTANT = "constant"  # a file whose bytes never change

WEIGHTS = ["model", "net", "weights", "policy", "unet", "brain"]
STATES = [["optimizer"], ["optim"], ["opt_state"], ["optimizer", "scheduler"], []]
OTHERS = [[], [], ["ema"], ["disc"], ["meta.json"]]
LAYOUTS = ["fixed", "numbered", "folders", "spread"]
ENDINGS = ["exit", "exception", "sigterm", "sigkill"]


@dataclass
class Call:
    """One of: wait, save, text, link, mkdir, remove, rmdir, cut, end, process and launch."""

    verb: str
    path: str = ""
    value: object = None
    unit: str = ""  # which it is a member of
    epoch: int = 0
    keyed: bool = False  # the file has its epoch under that key
    by_temp: bool = False


@dataclass
class Experiment:
    """One series of checkpoints. `tag` sets its names apart from those of its siblings."""

    rng: random.Random
    layout: str
    tag: str = ""
    home: str = ""
    calls: list = field(default_factory=list)
    made: list = field(
        default_factory=list
    )  # the calls of each checkpoint that rotation may remove

    def __post_init__(self):
        rng = self.rng
        self.members = [rng.choice(WEIGHTS), *rng.choice(STATES), *rng.choice(OTHERS)]
        if self.layout == "spread":
            self.members = [name for name in self.members if not name.endswith(".json")]
        self.weights = self.members[0]
        if len(self.members) > 1 and rng.random() < 0.15 and ".json" not in self.members[1]:
            self.members[:2] = self.members[1::-1]
        self.numbered = self.layout in ("numbered", "folders")
        self.form = rng.choice(
            ["step_{}", "checkpoint-{}", "epoch_{}"]
            if self.layout == "folders"
            else ["-{}", "_{:04}"]
        )
        self.keyed, self.by_temp = rng.random() < 0.7, rng.random() < 0.25
        self.pointer = rng.choice(["", "", "text", "link"]) if self.numbered else ""
        self.pointer_path = self.named(rng.choice(["latest", "newest.txt", "current"]))
        self.keep = rng.choice([0, 1, 2]) if self.numbered else 0
        self.rotates_first = rng.random() < 0.5
        self.best = rng.choice(["", "", "one", "pair"]) if self.layout != "spread" else ""
        self.twin = self.layout != "spread" and rng.random() < 0.2
        self.output = rng.choice(["", "", "val_predictions.pt", "scratch.pt"])
        self.extras, self.shorts = rng.choice([0, 0, 0.2]), rng.choice([0, 0, 0.2])

    def named(self, name):
        return f"{self.home}{self.tag}{name}"

    def folder(self, epoch):
        return self.home + self.form.format(epoch)

    def path(self, member, epoch):
        stem, _, extension = member.partition(".")
        extension = extension or "pt"
        if self.layout == "folders":
            return f"{self.folder(epoch)}/{stem}.{extension}"
        if self.layout == "numbered":
            return self.named(f"{stem}{self.form.format(epoch)}.{extension}")
        return self.named(f"{stem}/part.pt" if self.layout == "spread" else f"{stem}.{extension}")

    def add(self, verb, path="", value=None, unit="", epoch=0):
        keyed = path.endswith(".json") or (self.keyed and value != CONSTANT)
        unit = unit and self.named(unit)
        self.calls.append(Call(verb, path, value, unit, epoch, keyed, self.by_temp))

    def rotate(self, kept, epoch):
        while self.keep and len(self.made) > kept:
            for call in reversed(self.made.pop(0)):
                verb = "rmdir" if call.verb == "mkdir" else "remove"
                self.add(
                    verb, call.path, unit="main" if self.rotates_first else "rotation", epoch=epoch
                )

    def point(self, epoch):
        folder = self.layout == "folders"
        target = (self.folder(epoch) if folder else self.path(self.weights, epoch))[
            len(self.home) :
        ]
        if self.pointer == "link" and any(call.verb == "link" for call in self.calls):
            self.add("remove", self.pointer_path, unit="pointer", epoch=epoch)
        self.add(self.pointer, self.pointer_path, target, "pointer", epoch)

    def checkpoint(self, epoch, short=False):
        if self.rotates_first:
            self.rotate(self.keep - 1, epoch)
        start = len(self.calls)
        if self.layout == "folders":
            self.add("mkdir", self.folder(epoch), unit="main", epoch=epoch)
        for member in [self.weights] if short else self.members:
            self.add("save", self.path(member, epoch), member, "main", epoch)
        self.made.append(self.calls[start:])
        if self.pointer:
            self.point(epoch)
        if not self.rotates_first:
            self.rotate(self.keep, epoch)

    def save_twin(self, epoch):
        self.add(
            "save", self.named("last.pt" if self.numbered else f"epoch-{epoch}.pt"), epoch=epoch
        )

    def epoch(self, epoch):
        """Returns where in the calls its saves begin."""
        rng = self.rng
        self.add("wait", value=TRAINING)
        start = len(self.calls)
        self.checkpoint(epoch, short=epoch > 1 and rng.random() < self.shorts)
        if self.twin:
            self.save_twin(epoch)
        if self.best and (epoch == 1 or rng.random() < 0.6):
            for member in ["model", "optimizer"][: 1 + (self.best == "pair")]:
                self.add("save", self.named(f"best_{member}.pt"), member, "best", epoch)
        if rng.random() < self.extras:
            self.add("save", self.named("tokenizer.pt"), CONSTANT, epoch=epoch)
        if self.output and self.layout != "spread":
            self.add("wait", value=VALIDATION)
            self.add("save", self.named(self.output), epoch=epoch)
        return start

    def last_save(self, epoch):
        """What a program saves as it leaves, in its handler or after its loop."""
        self.add("wait", value=TRAINING)
        way = self.rng.choice(["whole", "weights", "new name", "twin"])
        if way == "twin" and self.twin:
            self.save_twin(epoch)
        elif way == "new name" and self.layout != "spread":
            self.add(
                "save", self.named(self.rng.choice(["final.pt", "interrupted.pt"])), epoch=epoch
            )
        else:
            self.checkpoint(epoch, short=way == "weights")


@dataclass
class Program:
    seed: int
    calls: list
    experiments: list
    ending: str
    cut_short: list  # the calls that its last epoch would have gone on to make


def end(rng, experiment, ending):
    """Trains and ends an experiment. Returns the calls that it never made."""
    epochs = rng.choice([1, 2, 2, 3, 4, 5, 7])
    for epoch in range(1, epochs + 1):
        start = experiment.epoch(epoch)
    calls, rest = experiment.calls, []
    where = rng.choice(["inside", "between", "between", "training"])
    if ending == "sigterm" or (ending == "exit" and rng.random() < 0.6):
        experiment.last_save(epochs + 1)
    elif ending != "exit" and where == "training":
        experiment.add("wait", value=LONG)
    elif ending != "exit":
        saves = [at for at in range(start, len(calls)) if calls[at].verb == "save"]
        at = rng.choice(saves) if where == "inside" else rng.randrange(start, len(calls))
        calls[at:], rest = [], calls[at:]
        if where == "inside" and not rest[0].by_temp:  # else the death leaves no trace
            calls.append(Call(**vars(rest[0]) | {"verb": "cut"}))
        elif where == "between" and rng.random() < 0.2:
            experiment.add("wait", value=LONG)
    experiment.add("end", value=ending)
    return rest


def make_program(seed):
    rng = random.Random(seed)
    layout, ending = rng.choice(LAYOUTS), rng.choice(ENDINGS + ["sigkill"])
    between = rng.choice(["", "", "", "same process", "process", "launch"])
    in_folders = layout == "folders" or (layout != "spread" and rng.random() < 0.4)
    shape, experiments, calls = rng.random(), [], []
    for number in range(rng.choice([2, 3]) if between else 1):
        apart = {"home": f"{number}/"} if in_folders else {"tag": f"exp{'ABC'[number]}_"}
        experiments.append(Experiment(random.Random(shape), layout, **(apart if between else {})))
    for experiment in experiments[:-1]:
        for epoch in range(1, 4):
            experiment.epoch(epoch)
        if between != "same process":
            experiment.add("end", value="exit")
            experiment.add(between)
    rest = end(rng, experiments[-1], ending)
    for experiment in experiments:
        calls += experiment.calls
    return Program(seed, calls, experiments, ending, rest)
