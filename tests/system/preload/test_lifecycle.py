"""How a protected program ends, even from a signal handler."""

import signal
from pathlib import Path

import pytest
from support import log, protected, run
from support.saves import epoch_in, program

NO_KEEPER = {"CKPTSAFE_KEEPER": "off"}


# Its allocator is interrupted, as by a signal that comes while malloc() holds its lock.
EXITS_FROM_A_HANDLER = """
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);
static volatile int locked;
static void lock(void) { if (locked) abort(); }
void *malloc(size_t n) { lock(); return __libc_malloc(n); }
void *calloc(size_t n, size_t m) { lock(); return __libc_calloc(n, m); }
void *realloc(void *p, size_t n) { lock(); return __libc_realloc(p, n); }
void *aligned_alloc(size_t a, size_t n) { lock(); return __libc_memalign(a, n); }
void free(void *p) { lock(); __libc_free(p); }
static void handler(int number) { _exit(number); }
int main(int argc, char **argv)
{
    static char bytes[1 << 16];
    int fd = open("out/model.pt", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    write(fd, bytes, read(open("source", O_RDONLY), bytes, atoi(argv[1])));
    signal(SIGTERM, handler);
    locked = 1;
    raise(SIGTERM);
}
"""


@pytest.mark.parametrize("written, survivor", [(60_000, 4), (10_000, 3)], ids=["whole", "cut"])
def test_exit_in_a_signal_handler_ends_a_save_without_the_allocator(
    three_epochs, written, survivor
):
    run("cc", "-w", "-x", "c", "-", "-o", "program", input=EXITS_FROM_A_HANDLER)
    run(*program("save('source', 4)"))
    protected("./program", written, status=signal.SIGTERM)
    assert epoch_in("out/model.pt") == survivor
    assert survivor in [version["epoch"] for version in log("out")]


@pytest.mark.parametrize("failing", [False, True])
def test_the_exit_record_says_when_and_whether_a_save_failed(failing):
    code = f"save('out/model.pt', 1); {failing} and half_save('out/model.pt', 2).close()"
    protected(*program(code), env=NO_KEEPER)
    (writer,) = Path("out/.ckptsafe/logs").iterdir()
    _, kind, *fields = writer.read_text().splitlines()[-1].split()
    record = dict(field.split("=") for field in fields)
    assert kind == "exit"
    assert int(record["time"]) >= Path("out/model.pt").stat().st_mtime_ns
    assert record.get("failures") == ("1" if failing else None)
