"""`report`: where the page goes, and the data that it holds."""

import json
import math
import os
import re
from pathlib import Path

import pytest
from support import ckptsafe, report, run, snapshot
from support.long_runs import diverge, train


def data_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def layers_of(directory="out"):
    layers = report(directory, "report")["experiments"][0]["layers"]
    numbers = [column["version"] for column in layers["versions"]]
    return layers, numbers, {tensor["name"]: tensor for tensor in layers["tensors"]}


def test_json_gives_the_pages_data_which_agrees_with_the_refs():
    diverge()
    data = report("out", "report", "-o", "page.html")
    assert data_in(Path("page.html").read_text()) == data
    assert (
        data_in(ckptsafe("-C", "out", "report", "-o", "-").stdout)["versions"] == data["versions"]
    )
    (experiment,) = data["experiments"]
    for key, ref in ("live", "latest"), ("best", "best"), ("last_good", "last-good"):
        assert experiment[key] == report("out", "show", ref)["version"]
    assert (experiment["health"], experiment["last_good"]) == ("non-finite", 10)
    healths = [version["health"] for version in data["versions"]]
    assert healths == ["good"] * 10 + ["diverged"] * 3 + ["non-finite"] * 2
    assert data["versions"][13]["metrics"] == {"loss": None, "accuracy": 0.91}
    assert data["space"]["raw_bytes"] == sum(version["size"] for version in data["versions"])
    assert data["space"]["live_bytes"] == os.path.getsize("out/model.safetensors")


def test_layers_show_how_far_each_moved_and_which_went_non_finite_but_not_a_mask():
    diverge()
    ckptsafe("-C", "out", "pack")
    layers, numbers, tensors = layers_of()
    assert numbers == list(range(2, 16))
    assert tensors["a"]["change"] == pytest.approx([0.01] * 14, rel=1e-4)
    assert tensors["frozen"]["change"] == [0] * 14
    assert tensors["b"]["change"][numbers.index(12)] == pytest.approx(71 / math.hypot(1, 9))
    marked = {name: tensor["non_finite"] for name, tensor in tensors.items()}
    assert marked == {"a": [], "b": [14, 15], "frozen": [], "mask": []}
    assert layers["first_non_finite"] == {"version": 14, "tensors": 1, "read_whole": 4}


def test_layers_of_a_big_model_and_a_long_run_are_a_sample_that_has_the_one_nan():
    train("""
        for epoch in range(1, 61):
            layers = {f"layer.{i}": [epoch + 100.0] * (9000 if i == 77 else 2) for i in range(200)}
            layers["layer.77"][8765] = math.nan if epoch >= 38 else 1
            keep("out/model.safetensors", layers, epoch=epoch)
    """)
    layers, numbers, tensors = layers_of()
    assert (len(numbers), layers["of_versions"]) == (16, 60)
    assert (len(tensors), layers["of_tensors"]) == (32, 200)
    assert {2, 37, 38, 39, 60} <= set(numbers) and {"layer.0", "layer.199"} <= set(tensors)
    assert [name for name in tensors if 38 in tensors[name]["non_finite"]] == ["layer.77"]


def test_layers_come_from_every_shard_and_are_compared_across_pruned_versions():
    train("""
        for epoch in range(1, 6):
            for shard, name in enumerate("ab", 1):
                path = f"out/checkpoint-{epoch}/model-0000{shard}-of-00002.safetensors"
                keep(path, {f"{name}.weight": [shard * epoch]}, epoch=epoch)
    """)
    ckptsafe("-C", "out", "tag", "second", "v2")
    ckptsafe("-C", "out", "prune", "--keep", "1")
    layers, _, tensors = layers_of()
    assert layers["versions"] == [{"version": 5, "since": 2}]
    assert [tensor["change"] for tensor in tensors.values()] == [[1.5], [1.5]]


def test_the_page_replaces_an_earlier_one_whole_and_another_file_only_with_force():
    train("epochs(1, [None])")
    assert ckptsafe("-C", "out", "report", "-o", "page.html").stdout == "wrote page.html\n"
    os.symlink("page.html", "link.html")
    with open("page.html") as earlier:
        train("epochs(2, [None])")
        ckptsafe("-C", "out", "report", "-o", "link.html")
        assert len(data_in(earlier.read())["versions"]) == 1
    assert len(data_in(Path("page.html").read_text())["versions"]) == 2

    Path("index.html").write_text("mine")
    assert "--force" in ckptsafe("-C", "out", "report", "-o", "index.html", status=1).stderr
    assert Path("index.html").read_text() == "mine"
    ckptsafe("-C", "out", "report", "-o", "index.html", "--force")
    assert sorted(os.listdir()) == ["index.html", "link.html", "out", "page.html"]


def test_the_page_never_takes_the_place_of_a_checkpoint():
    train("epochs(1, [None])")
    ckptsafe("-C", "out", "pack")
    os.symlink("out/model.safetensors", "link.html")
    run("cp", "out/model.safetensors", "weights.html")
    before = snapshot(".")
    for (
        name
    ) in "out/model.safetensors link.html weights.html out/new.pt out/.ckptsafe/format".split():
        done = ckptsafe("-C", "out", "report", "--force", "-o", name, status=1)
        assert "is the place of a checkpoint" in done.stderr
    assert snapshot(".") == before
    ckptsafe("-C", "out", "verify")


def test_a_full_disk_leaves_the_earlier_page(filesystem):
    train("epochs(1, [None])")
    page = filesystem(megabytes=1) / "page.html"
    ckptsafe("-C", "out", "report", "-o", page)
    earlier = page.read_text()
    run("sh", "-c", 'cat /dev/zero >"$0"', page.with_name("filler"), status=1)
    assert "No space left" in ckptsafe("-C", "out", "report", "-o", page, status=1).stderr
    assert page.read_text() == earlier
    assert sorted(os.listdir(page.parent)) == ["filler", "page.html"]


def test_a_wrong_call_is_told_why():
    train("epochs(1, [None])")
    for words, status, reason in (
        ((), 2, "needs -o FILE.html"),
        (("-o", "-", "--json"), 2, "cannot both go to stdout"),
        (("-o", "out"), 1, "'out' is not a regular file"),
        (("-o", "missing/page.html"), 1, "cannot write 'missing/page.html': No such file"),
    ):
        assert reason in ckptsafe("-C", "out", "report", *words, status=status).stderr
