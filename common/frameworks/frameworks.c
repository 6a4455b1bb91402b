#include "frameworks/frameworks.h"

const struct framework FRAMEWORKS[] = {
    {"Trainer",
     .names = {[TRAIT_COMPANION] = "trainer_state.json",
               [TRAIT_SIGN] = "training_args.bin",
               [TRAIT_MARKER] = "trainer_state.json",
               [TRAIT_EARLY] = ("checkpoint-#/model*.safetensors checkpoint-#/pytorch_model*.bin "
                                "checkpoint-#/adapter_model.*"),
               [TRAIT_PROGRESS] = "trainer_state.json",
               [TRAIT_NO_PROGRESS] = "*rng_state* *training_args*",
               [TRAIT_METRIC] = "log_history.loss",
               [TRAIT_METRIC_LOG] = "log_history.*"}},
    {"transformers",
     .names = {[TRAIT_COMPANION] = ("config.json *_config.json *.index.json tokenizer.json "
                                    "special_tokens_map.json"),
               [TRAIT_NO_PROGRESS] = "*config* *token* *vocab* *.index.json"}},
    {"accelerate",
     .names = {[TRAIT_SIGN] = "random_states_*.pkl",
               [TRAIT_MARKER] = "random_states_*.pkl",
               [TRAIT_EARLY] =
                   ("checkpoints/checkpoint_#/model*.safetensors "
                    "checkpoints/checkpoint_#/*.bin checkpoints/checkpoint_#/scaler.pt"),
               [TRAIT_NO_PROGRESS] = "*random_states*",
               [TRAIT_NO_PROGRESS_KEY] = "torch_manual_seed"},
     .nest = "checkpoints", .nested = "checkpoint_"},
    {"DCP",
     .names = {[TRAIT_COMPANION] = ".metadata __*.metadata",
               [TRAIT_SIGN] = "*.distcp",
               [TRAIT_MARKER] = ".metadata __*.metadata",
               [TRAIT_SHARD] = "*.distcp __*.metadata"},
     .flat = true},
    {"DeepSpeed", .names = {[TRAIT_COMPANION] = "latest zero_to_fp32.py"}},
    {"Megatron", .names = {[TRAIT_COMPANION] = "latest_checkpointed_iteration.txt"}},
    {"Composer", .names = {[TRAIT_STEP] = "state.timestamp.batch state.timestamp.timestamp.batch"}},
    {"SpeechBrain", .names = {[TRAIT_COUNTS_EPOCH] = "counter.ckpt"}},
    {"Lightning",
     .names = {[TRAIT_METRIC_FALLBACK] = "callbacks.*.current_score",
               [TRAIT_RECORD] = "callbacks.*.best_score callbacks.*.best_model_score"},
     .watches = "'monitor': '", .mode = "'mode': '"},
    {"TensorFlow",
     .names = {[TRAIT_COMPANION] = "checkpoint *.index",
               [TRAIT_SIGN] = "*.data-*-of-*",
               [TRAIT_MARKER] = "*.index",
               [TRAIT_COUNTS_STEP] = "*.index *.meta *.data-*",
               [TRAIT_NO_PROGRESS] = "*.index"},
     .flat = true},
    {"Orbax", .names = {[TRAIT_COMPANION] = "_metadata _checkpoint_metadata manifest.ocdbt",
                        [TRAIT_CHECKPOINT] = "*_metadata*",
                        [TRAIT_TEMP_FOLDER] = "*.orbax-checkpoint-tmp*"}},
    {"MXNet", .names = {[TRAIT_COMPANION] = "*-symbol.json"}},
    {"XGBoost", .names = {[TRAIT_COUNTS_STEP] = "*.ubj"}},
    {"darknet", .names = {[TRAIT_COUNTS_STEP] = "*.weights"}},
    {"NeMo", .names = {[TRAIT_STEP_FOLDER] = "*epoch=*-step=*"}},
    {"kohya", .names = {[TRAIT_STEP_FOLDER] = "*-00*-state *-step00*-state"}},
    {"Hydra", .experiment_mark = ".hydra"},
    {0},
};

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + 32) : c;
}

/* `pattern` ends at a space too. */
static bool pattern_matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern != ' ' && *pattern == lower(*name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    pattern += *pattern == '*';
    return !*pattern || *pattern == ' ';
}

static const char *next_pattern(const char *pattern)
{
    const char *space = strchr(pattern, ' ');
    return space ? space + 1 : NULL;
}

bool framework_gives_trait(const struct framework *row, enum trait trait, const char *name)
{
    for (const char *pattern = row->names[trait]; pattern; pattern = next_pattern(pattern))
        if (pattern_matches(pattern, name))
            return true;
    return false;
}

const struct framework *framework_with(enum trait trait, const char *name)
{
    EACH_FRAMEWORK (row)
        if (framework_gives_trait(row, trait, name))
            return row;
    return NULL;
}

#define SLOT_BITS 11

/* Chosen by the last eight letters, in either case. */
static size_t slot_of(const char *name, size_t length)
{
    uint64_t tail = 0;
    if (length >= sizeof tail)
        memcpy(&tail, name + length - sizeof tail, sizeof tail);
    for (size_t i = 0; length < sizeof tail && i < length; i++)
        tail = tail << 8 | (uint8_t)name[i];
    return (tail | 0x2020202020202020) * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
}

bool framework_may_have_companion(const char *name)
{
    static bool taken[1 << SLOT_BITS], filled;
    if (!__atomic_load_n(&filled, __ATOMIC_ACQUIRE)) {
        EACH_FRAMEWORK (row)
            for (const char *at = row->names[TRAIT_COMPANION]; at; at = next_pattern(at))
                __atomic_store_n(&taken[slot_of(at, strcspn(at, " "))], true, __ATOMIC_RELAXED);
        __atomic_store_n(&filled, true, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&taken[slot_of(name, strlen(name))], __ATOMIC_RELAXED);
}

const struct framework *framework_nesting_in(const char *folder, size_t length)
{
    EACH_FRAMEWORK (row)
        if (row->nest && strlen(row->nest) == length && memcmp(row->nest, folder, length) == 0)
            return row;
    return NULL;
}
