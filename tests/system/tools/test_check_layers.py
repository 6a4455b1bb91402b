"""The check of who calls whom, on small programs of its own."""

from pathlib import Path

import pytest
from support import ROOT, run


def check(modules, status):
    """`modules` gives each source's name the function that it defines and those that it calls."""
    objects = []
    for name, (own, *called) in modules.items():
        source = Path(f"{name}.c")
        source.parent.mkdir(parents=True, exist_ok=True)
        declarations = "".join(f"void {each}(void);" for each in called)
        calls = "".join(f"{each}();" for each in called)
        source.write_text(f"{declarations} void {own}(void) {{ {calls} }}")
        objects.append(source.with_suffix(".o"))
        run("cc", "-c", "-fno-builtin", "-fvisibility=hidden", source, "-o", objects[-1])
    options = "--layers", "low high", "--shim-layers", "low", "--root", "."
    return run(ROOT / "tools/check_layers.py", *options, *objects, status=status).stderr


def test_calls_that_point_one_way_pass():
    modules = {
        "common/low/a": ["a", "free"],
        "common/high/inner/b": ["b", "a"],
        "preload/heap": ["free", "a"],
        "cli/main": ["entry", "b", "helper"],
        "cli/helper": ["helper"],
        "fusefs/helper": ["helper"],
    }
    assert check(modules, status=0) == ""


@pytest.mark.parametrize(
    ("user", "owner"),
    [("common/low", "common/high"), ("preload", "common/high"), ("common/high", "cli")],
)
def test_a_call_against_the_order_of_the_folders_is_named(user, owner):
    said = check({f"{user}/a": ["a", "b"], f"{owner}/b": ["b"]}, status=1)
    assert f"{user}/a.c uses b of {owner}/b.c" in said


def test_a_circle_within_a_folder_is_named_step_by_step():
    said = check({"cli/a": ["a", "b"], "cli/b": ["b", "c"], "cli/c": ["c", "a"]}, status=1)
    for user, owner in "ab", "bc", "ca":
        assert f"cli/{user}.c uses {owner} of cli/{owner}.c" in said
