"""tests/fixtures/store-1-one-metric, which is never made anew, was written by a build that kept one
metric of a version and did not measure weights. Its weights grow thirtyfold at epoch 5."""

import shutil

from support import ROOT, ckptsafe, log, report


def test_an_older_store_gains_its_other_metrics_and_its_spikes_once():
    shutil.copytree(ROOT / "tests/fixtures/store-1-one-metric", "out/.ckptsafe")
    assert log("out")[-1]["metrics"] == {"acc": 0.5}
    assert report("out", "show", "best:wer")["epoch"] == 2
    assert report("out", "show", "last-good")["epoch"] == 4
    assert log("out")[-1]["metrics"] == {"acc": 0.5, "wer": 1}
    ckptsafe("-C", "out", "verify")
    shutil.rmtree("out/.ckptsafe/packs")
    assert report("out", "show", "last-good")["epoch"] == 4
    assert report("out", "status")["format"] == 1
