#include "store/extensions.h"

#include "sys/base.h"

#include <strings.h>

static const char *const WORDS[] = {
    [EXTENSION_IGNORED] =
        ("py pyc so jpg jpeg png log out err lock pid csv tsv jsonl db sqlite sqlite3 mdb wandb "
         "gif "
         "svg pdf wav flac mp3 mp4 html ipynb sh c h cpp o swp sock whl arrow parquet"),
    [EXTENSION_UNFINISHED] = "part partial new",
    [EXTENSION_TEXT] = "yaml yml toml txt pbtxt md jinja",
    [EXTENSION_JSON] = "json",
    [EXTENSION_PACKED] = "zip gz z bz2 xz lzma zst zstd lz4",
    [EXTENSION_INDEX] = "index metadata ocdbt",
    [EXTENSION_WEAK] = "bin pkl pickle npz npy joblib msgpack tar",
    [EXTENSION_CHECKPOINT] = ("pt pth ckpt h5 hdf5 keras params states distcp gguf nemo onnx jit "
                              "eqx ubj cbm pdparams pdopt pdema weights cpt chk"),
};

/* A word of up to 8 letters is its own key. In .data, whose page the loader has written already,
 * filling these costs no page fault. */
__attribute__((section(".data"))) static uint64_t keys[256];
__attribute__((section(".data"))) static uint8_t meanings[256];

static uint64_t add_letter(uint64_t key, char letter)
{
    return key << 8 | (uint8_t)(letter | 0x20);
}

static uint8_t slot_of(uint64_t key)
{
    uint8_t slot = key * 0x9e3779b97f4a7c15 >> 56;
    while (keys[slot] && keys[slot] != key)
        slot++;
    return slot;
}

/* Before the shim's own constructor. */
__attribute__((constructor(101))) static void fill_table(void)
{
    for (size_t meaning = EXTENSION_IGNORED; meaning < COUNT_OF(WORDS); meaning++)
        for (const char *at = WORDS[meaning]; *at; at += *at == ' ') {
            uint64_t key = 0;
            while (*at && *at != ' ')
                key = add_letter(key, *at++);
            meanings[slot_of(key)] = meaning;
            keys[slot_of(key)] = key;
        }
}

static enum extension long_extension(const char *text)
{
    if (strcasecmp(text, "safetensors") == 0 || strcasecmp(text, "cbsnapshot") == 0 ||
        (str_starts(text, "data-") && strstr(text, "-of-")))
        return EXTENSION_CHECKPOINT;
    return str_equal(text, "incomplete") || str_equal(text, "crdownload") ? EXTENSION_UNFINISHED
                                                                          : EXTENSION_UNKNOWN;
}

enum extension extension_of(const char *dot)
{
    if (!dot)
        return EXTENSION_NONE;
    uint64_t key = 0;
    for (size_t i = 1; dot[i]; i++) {
        if (i > sizeof key)
            return long_extension(dot + 1);
        key = add_letter(key, dot[i]);
    }
    uint8_t slot = slot_of(key);
    return keys[slot] ? meanings[slot] : EXTENSION_UNKNOWN;
}
