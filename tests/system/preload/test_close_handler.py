"""Descriptors that are closed behind libc's close(), or only in a child that shares our memory."""

import mmap
import platform
from pathlib import Path

import pytest
from support import log, need_tool, protected, pyenv, run
from support.saves import epoch_in, program

# An unprotected program says what has the name once the close has returned.
NODE = """
const fs = require("fs"), path = "out/model.pt", data = fs.readFileSync("source");
const compare = () => require("child_process").execFileSync("cmp", ["source", path], {env: {}});
"""
NODE_WAYS = {
    "writeFileSync": "fs.writeFileSync(path, data); compare(); fs.writeFileSync(path, data)",
    "promise": "fs.promises.writeFile(path, data).then(compare)",
    "stream": "fs.createWriteStream(path).on('close', compare).end(data)",
    "copy": "fs.copyFileSync('source', path); compare()",
    "two goes": """
        fs.writeFileSync(path, data.subarray(0, 9000));
        fs.appendFileSync(path, data.subarray(9000));
        compare()
    """,
    "stat while open": """
        const fd = fs.openSync(path, "w");
        fs.writeSync(fd, data.subarray(0, 9000));
        fs.writeSync(fd, data.subarray(fs.statSync(path).size));
        fs.closeSync(fd);
        compare()
    """,
}


@pytest.mark.parametrize("way", NODE_WAYS)
def test_node_s_save_has_its_name_when_its_close_returns(three_epochs, way):
    run(*program("save('source', 4)"))
    protected(need_tool("node"), "-e", NODE + NODE_WAYS[way], timeout=60)
    assert log("out")[0]["epoch"] == 4


# A function of one argument that makes the system call close, as static code does.
CLOSE_CODE = {"x86_64": "b8030000000f05c3", "aarch64": "280780d2010000d4c0035fd6"}
INLINE_CLOSE = f"""
import ctypes, mmap
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, {mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC})
page.write(bytes.fromhex("{CLOSE_CODE[platform.machine()]}"))
close = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(
    ctypes.addressof(ctypes.c_char.from_buffer(page))
)
fd = os.open("out/model.pt", os.O_WRONLY | os.O_TRUNC)
os.write(fd, state(4))
close(fd)
"""
REUSES = {
    "the same file, to append": ("open('out/model.pt', 'ab').close()", 4),
    "the same file, to save": ("save('out/model.pt', 5)", 5),
    "another save": ("save('out/other.pt', 5); assert load('out/other.pt') == 5", 4),
    "a device": ("os.write(os.open(os.devnull, os.O_WRONLY), b'junk'); os.close(fd)", 4),
    "a file that is renamed": (
        "file = open('source', 'rb'); os.rename('source', 'out/other.pt'); file.close()",
        4,
    ),
}


@pytest.mark.parametrize("reuse", REUSES)
def test_a_number_that_was_closed_unseen_may_be_used_again(three_epochs, reuse):
    code, last = REUSES[reuse]
    run(*program("save('source', 9)"))
    assert protected(*program(INLINE_CLOSE + code), timeout=60).stderr == ""
    assert epoch_in("out/model.pt") == last
    assert not list(Path("out").glob(".ckptsafe-staged*"))


@pytest.mark.parametrize("python", ["Debian", "conda"])
def test_a_subprocess_does_not_finish_its_parent_s_sidecar(python):
    """Debian's Python closes the child's descriptors with close_range(), conda's one by one."""
    code = """
        save("out/model.pt", 1)
        with open("out/meta.json", "w") as file:
            subprocess.run(["true"])
            file.write('{"layers": 4}')
    """
    interpreter = "/usr/bin/python3" if python == "Debian" else pyenv("classic")
    protected(*program(code, interpreter=interpreter))
    assert [file["size"] for file in log("out")[0]["files"] if file["path"] == "meta.json"] == [13]
