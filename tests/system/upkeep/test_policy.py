"""A job's settings bind its own experiment, and the config binds the directory."""

from support import SHIM, ckptsafe, log, report, start, strays, wait_for
from support.big_saves import BIG, train
from support.saves import program, wait_until_paused


def saves_of(name):
    files = [file for version in log("out") for file in version["files"]]
    return len({file["xxh128"] for file in files if file["path"] == name})


def settings():
    experiments = report("out", "explain")["experiments"]
    return [
        {row["key"]: (row["value"], row["source"]) for row in e["settings"]} for e in experiments
    ]


def six_saves(name):
    return f"for epoch in range(1, 7): big('out/{name}', epoch, 9000)\n"


def test_a_job_s_limit_does_not_bind_another_that_shares_its_keeper():
    limited = {"LD_PRELOAD": SHIM, "CKPTSAFE_KEEP": "2"}
    with (
        start(*program(BIG + six_saves("a.pt") + "pause()"), env=limited) as first,
        start(*program(BIG + "pause()\n" + six_saves("b.pt")), env={"LD_PRELOAD": SHIM}) as second,
    ):
        wait_until_paused(first)
        second.communicate("\n")
        first.communicate("\n")
    wait_for(lambda: not strays(), "the keeper to end")
    assert (saves_of("a.pt"), saves_of("b.pt")) == (2, 6)


def test_a_job_s_limit_holds_though_another_started_the_keeper():
    with start(*program(BIG + six_saves("a.pt") + "pause()"), env={"LD_PRELOAD": SHIM}) as first:
        wait_until_paused(first)
        # A version that came later would hold an old b.pt too, and keep it.
        wait_for(lambda: saves_of("a.pt") == 6, "the last save to be a version")
        with start(
            *program(BIG + six_saves("b.pt")), env={"LD_PRELOAD": SHIM, "CKPTSAFE_KEEP": 2}
        ) as b:
            b.communicate()
        first.communicate("\n")
    wait_for(lambda: not strays(), "the keeper to end")
    assert (saves_of("a.pt"), saves_of("b.pt")) == (6, 2)


def test_the_config_binds_every_experiment_and_a_job_s_own_setting_wins():
    ckptsafe("-C", "out", "config", "keep", "3")
    train(six_saves("a.pt"))
    train(six_saves("b.pt"), env={"CKPTSAFE_KEEP": "5"})
    assert (saves_of("a.pt"), saves_of("b.pt")) == (3, 5)
    assert settings() == [{"keep": ("3", "config")}, {"keep": ("5", "job")}]
    assert "wins over the config's 3" in ckptsafe("-C", "out", "explain").stdout


def test_a_later_launch_without_the_setting_is_not_bound_by_it():
    train(six_saves("a.pt"), env={"CKPTSAFE_KEEP": "2"})
    train(six_saves("a.pt"))
    assert saves_of("a.pt") == 8 and settings() == [{}]


def test_a_job_s_size_limit_is_on_its_own_share():
    train("for epoch in range(1, 9): big('out/a.pt', epoch)")
    train("for epoch in range(1, 9): big('out/b.pt', epoch)", env={"CKPTSAFE_MAX_SIZE": "3.5M"})
    assert (saves_of("a.pt"), saves_of("b.pt")) == (8, 3)
