/* Preloaded into the guest's kernel. That saves a fixed part of a process's vector registers, and a
 * host with wider ones, such as AMX, refuses to set less than all. So the rest is read back first.
 */
#include "sys/base.h"

#include <elf.h>
#include <stdarg.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static long set_all_registers(pid_t pid, const struct iovec *part)
{
    static char registers[32 * KIB]; /* the guest has one processor */
    struct iovec all = {registers, sizeof registers};
    if (syscall(SYS_ptrace, PTRACE_GETREGSET, pid, NT_X86_XSTATE, &all) < 0)
        return -1;
    memcpy(registers, part->iov_base, MIN(part->iov_len, all.iov_len));
    return syscall(SYS_ptrace, PTRACE_SETREGSET, pid, NT_X86_XSTATE, &all);
}

__attribute__((visibility("default"))) long ptrace(enum __ptrace_request request, ...)
{
    va_list args;
    va_start(args, request);
    pid_t pid = va_arg(args, pid_t);
    uintptr_t address = va_arg(args, uintptr_t);
    void *data = va_arg(args, void *);
    va_end(args);
    if (request == PTRACE_SETREGSET && address == NT_X86_XSTATE)
        return set_all_registers(pid, data);
    /* The kernel stores the word that libc's function returns. */
    long word = 0;
    bool peeks = request >= PTRACE_PEEKTEXT && request <= PTRACE_PEEKUSER;
    long result = syscall(SYS_ptrace, request, pid, address, peeks ? &word : data);
    return peeks && result == 0 ? word : result;
}
