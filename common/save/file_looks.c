#include "save/file_looks.h"

#include "formats/format.h"
#include "store/names.h"
#include "store/word_lists.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/peek.h"

#define SIZEABLE (16 * KIB)
#define SIZEABLE_IF_NAMED (4 * KIB)
#define HEAD_SIZE 512

#define NEVER_A_MODEL "cache token vocab spiece sentencepiece"
#define DATA_WORDS                                                                                \
    "data dataset datasets sample samples feat feats feature features embeddings latents corpus " \
    "shard shards chunk chunks batch batches frame frames image images img video audio "          \
    "processed preprocessed pred preds predictions logits result results metric metrics stats "   \
    "trace profile traj trajectory rollout rollouts episode episodes"
#define DATA_FILE_WORDS                                                                         \
    DATA_WORDS " part of train val valid test index idx tfrecord tfrecords rec record trr xtc " \
               "edr dcd nc csv tsv jsonl"

static bool is_other_format(const char *head)
{
    static const char *const SIGNATURES[] = {
        "SQLite format", "PAR1", "ARROW1", "\x89PNG", "\xff\xd8\xff", "GIF8", "RIFF",
        "fLaC",          "OggS", "%PDF",   "\177ELF", "!<arch>",      "II*",  "PACK",
    };
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (str_starts(head, SIGNATURES[i]))
            return true;
    return false;
}

static bool is_binary(const char *head, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)head[i] < '\a' || (head[i] > '\r' && head[i] < '\033'))
            return true;
    return false;
}

enum looks file_looks(int fd, const char *name)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size < LOOKS_SIZE_MIN)
        return LOOKS_ORDINARY;
    struct source source = source_of_fd(fd, status.st_size);
    enum format_class class = format_class_of(&source);
    bool named = name_speaks_of_model(name);
    if (class == FORMAT_MODEL)
        return LOOKS_MODEL;
    if (class == FORMAT_CONTAINER && (named || source.size >= SIZEABLE))
        return LOOKS_CONTAINER;
    char head[HEAD_SIZE + 1] = "";
    bool binary = source.size >= (named ? SIZEABLE_IF_NAMED : SIZEABLE) &&
                  source_read(&source, head, HEAD_SIZE, 0) == 0 && is_binary(head, HEAD_SIZE);
    return binary && !is_other_format(head) ? LOOKS_BINARY : LOOKS_ORDINARY;
}

enum looks file_looks_at(const char *path, const char *name)
{
    struct stat status;
    if (stat(path, &status) < 0 || status.st_size < LOOKS_SIZE_MIN)
        return LOOKS_ORDINARY;
    AUTO_PEEK struct peek file = peek_open(path);
    return file.fd < 0 ? LOOKS_ORDINARY : file_looks(file.fd, name);
}

static const char *component_before(const char *path, const char *name)
{
    const char *start = name - (name > path);
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

bool path_says_data(const char *path)
{
    const char *name = path_base(path), *folder = component_before(path, name);
    if (text_mentions(name, NEVER_A_MODEL) ||
        text_has_word("cache caches", component_before(path, folder), name))
        return true;
    if (name_speaks_of_model(name) || text_mentions(name, "state"))
        return false;
    bool is_split = name > folder && word_among("train val valid test", folder, name - folder - 1);
    /* Models are often saved among a run's results. */
    bool holds_data =
        text_has_word(DATA_WORDS, folder, name) && !text_has_word("result results", folder, name);
    return is_split || holds_data || strstr(name, ".txt.") ||
           text_has_word(DATA_FILE_WORDS, name, name + strlen(name));
}
