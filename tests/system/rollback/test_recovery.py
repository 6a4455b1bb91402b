"""Recovery puts back what a death has broken, leaves all else alone, and says which it did."""

import re
import shlex

import pytest
from support import CKPTSAFE, ckptsafe, log, report, run, snapshot
from support.trainers import KILLED, KILLED_BEFORE_THE_OPTIMIZER, listing, resume, train


def assert_recovery_changes_nothing():
    before = snapshot("run")
    listing("run")
    ckptsafe("-C", "run", "recover")
    assert snapshot("run") == before


def run_advice(message):
    """Runs the command that ends a message, as a user who pastes it would."""
    run(CKPTSAFE, *shlex.split(message.rpartition(": ckptsafe ")[2]))


def test_a_save_from_a_sigterm_handler_stays():
    code = """
        signal.signal(signal.SIGTERM, lambda *_: (save("run/current.pt", 6), sys.exit(143)))
        for epoch in range(1, 6):
            work()
            save(f"run/snapshot_{epoch}.pt", epoch), save("run/current.pt", epoch)
        work()
        signal.raise_signal(signal.SIGTERM)
    """
    train(code, status=143)
    assert_recovery_changes_nothing()
    assert resume("run/current.pt", "run/snapshot_5.pt")[0] == [6, 5]


def test_a_final_export_of_the_weights_alone_stays():
    train("""
        for step in 20, 40, 60:
            work()
            for name in "net.pt", "optimizer.pt", "scheduler.pt":
                save(f"run/iter_{step}/{name}", step)
        work()
        save("run/iter_64/net.pt", 64)
    """)
    assert_recovery_changes_nothing()
    assert resume("run/iter_64/net.pt")[0] == [64]


def test_a_file_that_only_the_first_checkpoint_had_is_not_expected_later():
    code = """
        for step in 10, 20:
            save(f"run/iter_{step}/net.pt", step), save(f"run/iter_{step}/optimizer.pt", step)
            if step == 10:
                save("run/iter_10/vocabulary.pt", step)
            work(0.3)
        die()
    """
    train(code, status=KILLED)
    assert_recovery_changes_nothing()
    assert resume("run/iter_20/net.pt", "run/iter_20/optimizer.pt")[0] == [20, 20]


def test_a_crash_in_validation_after_a_whole_checkpoint_changes_nothing():
    code = """
        for epoch in range(1, 6):
            work()
            save("run/net.pt", epoch), save("run/optimizer.pt", epoch)
            work(0.2)
            assert epoch < 5, "validation failed"
            with open("run/scores.pt", "wb") as file:
                pickle.dump([epoch / 10] * 500, file)
    """
    train(code, status=1)
    assert_recovery_changes_nothing()
    assert resume("run/net.pt", "run/optimizer.pt")[0] == [5, 5]


@pytest.mark.parametrize("doomed", [[1, 2, 3], [3]], ids=["all", "newest"])
def test_files_deleted_on_purpose_stay_deleted(doomed):
    train("for epoch in 1, 2, 3: work(), save(f'run/net_{epoch}.pt', epoch)")
    code = f"""
        for epoch in {doomed}:
            os.unlink(f"run/net_{{epoch}}.pt")
        die()
    """
    train(code, status=KILLED)
    assert_recovery_changes_nothing()
    assert listing("run") == [f"net_{epoch}.pt" for epoch in (1, 2, 3) if epoch not in doomed]


@pytest.mark.parametrize(
    "model, optimizer",
    [("net_{}.pt", "optimizer_{}.pt"), ("lenet-{:04}.params", "lenet-{:04}.states")],
)
def test_a_numbered_model_whose_optimizer_never_came_leaves(model, optimizer):
    code = f"""
        for epoch in range(1, 5):
            work()
            save("run/{model}".format(epoch), epoch)
            if epoch == 4:
                die()
            save("run/{optimizer}".format(epoch), epoch)
    """
    train(code, status=KILLED)
    whole = [name.format(epoch) for name in (model, optimizer) for epoch in (1, 2, 3)]
    assert listing("run") == sorted(whole)


def test_the_best_pair_is_judged_apart_from_the_last_pair():
    code = """
        for epoch in range(1, 7):
            work()
            save("run/net.pt", epoch), save("run/optimizer.pt", epoch)
            if epoch in (1, 2, 4, 6):
                save("run/net_best.pt", epoch)
                if epoch == 6:
                    die()
                save("run/optimizer_best.pt", epoch)
    """
    train(code, status=KILLED)
    paths = "run/net.pt", "run/optimizer.pt", "run/net_best.pt", "run/optimizer_best.pt"
    assert resume(*paths)[0] == [6, 6, 4, 4]


def test_a_step_folder_with_a_bare_number_leaves_if_killed_in_its_first_file():
    code = """
        for step in 50, 100, 150:
            work()
            save(f"run/{step}/net.pt", step), save(f"run/{step}/optimizer.pt", step)
        work()
        os.mkdir("run/200")
        unfinished = half_save("run/200/net.pt", 200)
        die()
    """
    train(code, status=KILLED)
    assert listing("run") == ["100", "150", "50"]
    assert resume("run/150/net.pt", "run/150/optimizer.pt")[0] == [150, 150]


@pytest.mark.parametrize("folder", ["run", "second run", "Ada's run"])
def test_recovery_gives_its_reason_and_a_command_that_undoes_it(folder):
    paths = {"model": f"{folder}/net.pt", "optimizer": f"{folder}/optimizer.pt"}
    train(KILLED_BEFORE_THE_OPTIMIZER.format(**paths), status=KILLED)
    left = snapshot(folder)

    epochs, [message] = resume(*paths.values())

    assert epochs == [3, 3]
    assert re.search(r"lacks 'optimizer.pt'.*Put back 'net.pt'.*to undo that", message)
    run_advice(message)
    assert snapshot(folder) == left
    assert resume(*paths.values()) == ([4, 3], [])


def test_a_doubtful_checkpoint_is_left_alone_and_the_way_back_is_named_once():
    train("""
        for epoch in range(1, 5):
            work()
            save("run/net.pt", epoch)
            if epoch < 4:
                save("run/optimizer.pt", epoch)
    """)
    paths = "run/net.pt", "run/optimizer.pt"

    epochs, [message] = resume(*paths)

    assert epochs == [4, 3]
    assert re.search(r"lacks 'optimizer.pt'.*stay as they are; to go back", message)
    assert resume(*paths) == ([4, 3], [])
    assert log("run")[0]["epoch"] == 4
    run_advice(message)
    assert resume(*paths)[0] == [3, 3]


def test_a_reason_names_the_file_and_not_its_role():
    paths = {"model": "run/net_{}.pt", "optimizer": "run/optimizer_{}.pt"}
    code = KILLED_BEFORE_THE_OPTIMIZER.replace("!r}", "!r}.format(epoch)")
    train(code.format(**paths), status=KILLED)
    assert "lacks 'optimizer_4.pt'" in ckptsafe("-C", "run", "recover").stderr


def test_explain_of_an_older_step_folder_and_of_its_file_agree():
    code = """
        for step in 10, 20, 30:
            work()
            save(f"run/iter_{step}/net.pt", step), save(f"run/iter_{step}/optimizer.pt", step)
        os.mkdir("run/iter_40")
        unfinished = half_save("run/iter_40/net.pt", 40)
        die()
    """
    train(code, status=KILLED)
    folder, file = (report("run", "explain", path) for path in ("iter_20", "iter_20/net.pt"))
    assert folder["recovery"] == file["recovery"]
