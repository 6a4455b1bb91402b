"""`ckptsafe log`."""

import pytest
from support import SHIM, log, start
from support.saves import program, wait_until_paused


@pytest.mark.parametrize("names", [["net.pt"], ["net.pt", "optimizer.pt"]], ids=["one", "pair"])
def test_log_sees_the_save_that_a_running_program_has_just_made(names):
    code = """
        for epoch in range(1, 6):
            for name in sys.argv[1:]:
                save("out/" + name, epoch)
            if epoch >= 3:
                pause()
    """
    with start(*program(code, *names), env={"LD_PRELOAD": SHIM}) as writer:
        for epoch in 3, 4, 5:
            wait_until_paused(writer)
            assert [version["epoch"] for version in log("out")] == list(range(epoch, 0, -1))
            print(file=writer.stdin, flush=True)
        assert writer.wait(timeout=60) == 0
