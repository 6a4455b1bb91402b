#include "store/shim_obstacle.h"

#include "store/word_lists.h"
#include "sys/file.h"
#include "sys/path.h"

#include <elf.h>
#include <limits.h>
#include <sys/xattr.h>

#define INTERPRETERS_MAX 4

static char *find_program(const char *command)
{
    if (strchr(command, '/'))
        return access(command, X_OK) == 0 ? strdup(command) : NULL;
    char folder[PATH_MAX];
    for (const char *list = getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin";
         list_next(&list, folder, sizeof folder);) {
        AUTO_FREE char *path = path_join(folder, command);
        struct stat status;
        if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return TAKE(path, NULL);
    }
    return NULL;
}

static bool is_go(int fd, const Elf64_Ehdr *header)
{
    Elf64_Shdr names;
    char text[16 * 1024];
    if (file_read_exact(fd, &names, sizeof names,
                        header->e_shoff + header->e_shstrndx * sizeof names) < 0)
        return false;
    ssize_t length = file_read_upto(fd, text, MIN(names.sh_size, sizeof text), names.sh_offset);
    return length > 0 &&
           (memmem(text, length, ".go.buildinfo", 13) || memmem(text, length, ".gopclntab", 10));
}

static const char *elf_obstacle(int fd, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return "it is a 32-bit program";
    if (is_go(fd, header))
        return "it is a Go program, which makes its own system calls";
    for (unsigned i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr part;
        char loader[256] = "";
        if (file_read_exact(fd, &part, sizeof part, header->e_phoff + i * sizeof part) < 0 ||
            part.p_type != PT_INTERP)
            continue;
        file_read_upto(fd, loader, sizeof loader - 1, part.p_offset);
        return strstr(loader, "musl") ? "it uses musl, not glibc" : NULL;
    }
    return "it is statically linked";
}

static const char *obstacle_of(const char *command, bool *found, int depth)
{
    AUTO_FREE char *path = find_program(command);
    struct stat status;
    if (!(*found = path && stat(path, &status) == 0))
        return NULL;
    union {
        Elf64_Ehdr elf;
        char text[256];
    } start = {.text = ""};
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    file_read_upto(fd, start.text, sizeof start.text - 1, 0);
    if (str_starts(start.text, "#!") && depth < INTERPRETERS_MAX) {
        char *rest, *word = strtok_r(start.text + 2, " \t\n", &rest);
        for (bool env = word && str_equal(path_base(word), "env"); env && word;
             env = word && (*word == '-' || strchr(word, '=')))
            word = strtok_r(NULL, " \t\n", &rest);
        return word ? obstacle_of(word, &(bool){0}, depth + 1) : NULL;
    }
    if ((status.st_mode & (S_ISUID | S_ISGID)) ||
        getxattr(path, "security.capability", NULL, 0) > 0)
        return "it is setuid, setgid or has capabilities, so the loader ignores LD_PRELOAD";
    return str_starts(start.text, ELFMAG) ? elf_obstacle(fd, &start.elf) : NULL;
}

const char *shim_obstacle(const char *command, bool *found)
{
    return obstacle_of(command, found, 0);
}
