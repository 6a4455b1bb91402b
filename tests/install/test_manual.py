"""The man page, and completion in real shells on a terminal."""

import os
import pty
import re
import select

import pytest
from support import BUILD, CKPTSAFE, ROOT, ckptsafe, need_tool, protected, run, start, wait_for
from support.metric_saves import train
from support.saves import program

COMPLETION = ROOT / "packaging/completion"
SHELLS = {
    "bash": (["--norc"], f"source {COMPLETION}/ckptsafe.bash"),
    "zsh": (["-f"], f"fpath+=({COMPLETION}); autoload compinit; compinit -uD"),
}


def test_the_man_page_is_well_formed_and_has_every_command_and_option():
    source = run(ROOT / "packaging/make-manual", CKPTSAFE).stdout
    page = run(need_tool("man"), "--warnings", "-l", "-", input=source, env={"MANWIDTH": 200})
    assert page.stderr == ""
    commands = re.findall(r"^  (\w+)  ", ckptsafe("--help").stdout, re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        assert re.search(rf"^   {command}\b", page.stdout, re.MULTILINE)
        options = set(re.findall(r"^  (--\S+)", ckptsafe(command, "--help").stdout, re.MULTILINE))
        assert all(option in page.stdout for option in options - {"--help", "--directory"})


@pytest.fixture(params=SHELLS)
def complete(request):
    """Types a line and a tab into an interactive shell, and returns the words that result."""
    options, setup = SHELLS[request.param]
    terminal, far_end = pty.openpty()
    ends = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
    settings = {"PATH": f"{BUILD}:{os.environ['PATH']}", "TERM": "dumb", "HISTFILE": os.devnull}

    def complete(typed):
        screen = bytearray()

        def echoed():
            while select.select([terminal], [], [], 0)[0]:
                screen.extend(os.read(terminal, 4096))
            return re.search(rb"got:(.*):done", screen)

        # Ctrl-A goes to the start of the line, to turn it into an echo.
        os.write(terminal, f"{typed}\t\x01printf 'g%s' ot:; echo -n \x05 :d''one\n".encode())
        return wait_for(echoed, "the shell")[1].decode().strip()

    with start(need_tool(request.param), *options, "-i", env=settings, **ends):
        os.write(terminal, f"set -o emacs; {setup}\n".encode())
        yield complete
    os.close(terminal), os.close(far_end)


def test_a_shell_completes_commands_options_folders_and_refs(complete):
    protected(*program("save('outputs/model.pt', 7); save('outputs/model.pt', 42)"))
    train("checkpoint(50, path='outputs/model.pt', wobble=1)")
    ckptsafe("-C", "outputs", "tag", "golden")
    for typed, added in [
        ("rollb", "ack"),
        ("rollback --dry", "-run"),
        ("-C outputs rollback epoch=4", "2"),
        ("-C outputs show gol", "den"),
        ("-C outp", "uts"),
        ("-C outputs fork last-g", "ood"),
        ("-C outputs export best:wob", "ble"),
        ("-C outputs log --metric wob", "ble"),
        ("-C outputs config keep-b", "est"),
        ("export latest --dtype bf", "loat16"),
        ("run --hea", "l"),
    ]:
        assert complete(f"ckptsafe {typed}").rstrip("/") == f"ckptsafe {typed}{added}"
