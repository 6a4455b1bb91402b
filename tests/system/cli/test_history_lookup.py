"""From what was typed to a directory or a version, and what is said when there is none."""

import os
import re

import pytest
from support import ckptsafe, log, protected, report
from support.refusals import refused
from support.saves import epoch_in, program


@pytest.mark.parametrize(
    "ref, epoch", [("v2", 2), ("2", 2), ("epoch=1", 1), ("latest", 3), ("latest~2", 1), ("good", 2)]
)
def test_each_kind_of_ref_finds_its_version(three_epochs, ref, epoch):
    ckptsafe("-C", "out", "tag", "good", "v2")
    assert report("out", "show", ref)["epoch"] == epoch
    assert [version["tags"] for version in log("out")] == [[], ["good"], []]


def test_of_several_versions_with_one_epoch_the_newest_is_meant_and_named(three_epochs):
    protected(*program("save('out/model.pt', 2); save('out/model.pt', 5)"))
    done = ckptsafe("-C", "out", "rollback", "epoch=2")
    assert "v4" in done.stdout + done.stderr


def test_previous_keeps_walking_back_until_there_is_no_earlier_save(three_epochs):
    for epoch in 2, 1:
        ckptsafe("-C", "out", "rollback", "previous")
        assert epoch_in("out/model.pt") == epoch
    refused = ckptsafe("-C", "out", "rollback", "previous", status=1)
    assert re.search(r"before|earlier", refused.stderr)
    assert epoch_in("out/model.pt") == 1


def test_previous_passes_over_the_saves_that_a_rollback_gave_up(three_epochs):
    ckptsafe("-C", "out", "rollback", "epoch=1")
    protected(*program("save('out/model.pt', load('out/model.pt') + 10)"))
    assert report("out", "show", "previous")["epoch"] == 1


def test_a_tag_named_previous_wins(three_epochs):
    ckptsafe("-C", "out", "tag", "previous", "v1")
    assert report("out", "show", "previous")["epoch"] == 1


@pytest.mark.parametrize(
    "command", [["show"], ["rollback"], ["tag", "good"], ["restore", "--to", "copy"]]
)
@pytest.mark.parametrize("ref, nearest", [("epoch=9", r"epoch.3"), ("v40", "v3")])
def test_an_unknown_ref_lists_the_nearest(three_epochs, command, ref, nearest):
    before = log("out")
    said = refused("-C", "out", *command, ref)
    assert ref in said and re.search(nearest, said)
    assert log("out") == before


@pytest.mark.parametrize(
    "ref", ["epoch=", "epoch=x", "latest~9", "no-such-tag", "", "v" + "9" * 30]
)
def test_a_ref_that_means_nothing_is_refused(three_epochs, ref):
    assert ref in refused("-C", "out", "rollback", ref)


def test_a_bare_number_that_is_both_a_version_and_another_s_epoch_names_both():
    protected(*program("for epoch in 2, 3, 4: save('out/model.pt', epoch)"))
    said = refused("-C", "out", "rollback", "2")
    assert "v2" in said and "epoch=2" in said


@pytest.mark.parametrize("command", ["log", "status", "verify", "pack", "rollback v1", "show v1"])
def test_a_directory_without_a_store_is_named_and_gets_none(command):
    os.mkdir("empty")
    assert "empty" in refused("-C", "empty", *command.split())
    assert os.listdir("empty") == []


def test_a_missing_directory_is_named():
    assert "nowhere" in refused("-C", "nowhere", "log")


def test_one_store_below_is_meant_and_several_are_listed():
    protected(*program("save('runs/first/model.pt', 1)"))
    assert log("runs")[0]["epoch"] == 1
    protected(*program("save('runs/second/model.pt', 1)"))
    said = refused("-C", "runs", "log")
    assert "first" in said and "second" in said
