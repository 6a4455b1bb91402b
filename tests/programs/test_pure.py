"""Thousands of made-up programs against common/sets alone."""

import collections
import os

from programs.generator import CONSTANT, make_program
from programs.oracle import GOOD, SHOWN, Oracle, files_after
from support import BUILD, run

PROGRAMS = int(os.environ.get("PURE_PROGRAMS", 10_000))
ENDS = {"exit": ".exit", "sigterm": ".stop", "exception": ".kill", "sigkill": ".kill"}


def word_of(call):
    """A call as tests/unit/sets/story.h spells it; None for one that the shim does not see."""
    return {
        "save": call.path + (f":{call.epoch}" if call.keyed else '"x' * (call.value == CONSTANT)),
        "cut": f"!{call.path}",
        "text": f'{call.path}"{call.value}',
        "link": f"{call.path}'{call.value}",
        "mkdir": f"+{call.path}",
        "remove": f"-{call.path}",
        "rmdir": f"-{call.path}/",
    }.get(call.verb)


def story_of(program):
    """The story, and for each of its acts the place of its call."""
    words, places, writer = [], [], 0
    for place, call in enumerate(program.calls):
        if word := word_of(call):
            words.append(word)
            places.append(place)
        elif call.verb == "wait":
            words.append(f"~{call.value}")
        elif call.verb == "end":
            words.append(ENDS[call.value])
        elif call.verb in ("process", "launch"):
            writer += 1
            words.append(f"{'| ' * (call.verb == 'launch')}@{writer}")
    return " ".join(words), places


def after_undoing(calls, places):
    files = files_after(calls)
    for place in sorted(places, reverse=True):
        path, before = calls[place].path, files_after(calls[:place])
        files.pop(path, None)
        files |= {path: before[path]} if path in before else {}
    return files


def wrong_experiments(program, listed):
    """A sibling shows itself to be one by saving again."""
    found = dict(word.rsplit("=", 1) for word in listed.split())
    numbers = [
        {
            found[call.path]
            for call in experiment.calls
            if call.verb == "save" and call.path in found
        }
        for experiment in program.experiments
        if len({call.epoch for call in experiment.calls if call.verb == "save"}) > 2
    ]
    apart = all(len(own) == 1 for own in numbers) and len(set().union(*numbers)) == len(numbers)
    return not apart and f"experiments: {listed}"


def test_no_good_work_is_undone_and_no_break_that_shows_is_left():
    programs = [make_program(seed) for seed in range(PROGRAMS)]
    stories = [story_of(program) for program in programs]
    answers = run(BUILD / "judge", input="".join(f"{words}\n" for words, _ in stories)).stdout
    kinds, faults = collections.Counter(), []
    for program, (words, places), answer in zip(
        programs, stories, answers.splitlines(), strict=True
    ):
        undone, _, experiments = answer.partition("|")
        found = after_undoing(program.calls, [places[int(act)] for act in undone.split()])
        kind, fault = Oracle(program).judge(found)
        kinds[kind] += 1
        kinds[f"{kind}, of which put back"] += bool(undone) and "all" not in kind.split()
        if fault := fault or wrong_experiments(program, experiments):
            faults.append(f"seed {program.seed}: …{words[-600:]}\n    {fault}")
    print(*(f"{count:6} {kind}" for kind, count in sorted(kinds.items()) if count), sep="\n")
    assert not faults, f"{len(faults)} of {PROGRAMS}:\n" + "\n".join(sorted(faults, key=len)[:5])
    assert min(kinds[GOOD], kinds[SHOWN]) > PROGRAMS / 20
