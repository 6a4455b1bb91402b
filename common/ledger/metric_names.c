#include "ledger/metric_names.h"

#include "store/word_lists.h"

#include <ctype.h>

#define LOSS_WORDS "nll mse rmse mae ppl perplexity bpc bpb xent crossentropy"
#define LOWER_WORDS                                                                             \
    LOSS_WORDS " err error errors wer cer ter eer mape smape msle rmsle epe fid fvd kid lpips " \
               "brier ece regret cost"
#define HIGHER_WORDS                                                                              \
    "acc accuracy prec precision recall f1 fscore fbeta auc auroc auprc ap map iou miou jaccard " \
    "dice bleu sacrebleu chrf rouge rougel rougelsum meteor cider psnr ssim snr sdr reward "      \
    "rewards return returns fitness r2 pearson pearsonr spearman spearmanr matthews mcc kappa "   \
    "em exact ndcg mrr top1 top5 success"
/* These turn a score round, or make it a number about the score. */
#define DOUBTFUL_WORDS "neg negative minus inv inverse scale weight coef factor std var delta gap"
#define CONTESTED_WORDS                                                                         \
    "g d gen generator disc discriminator adv adversarial gan critic actor policy pg value vf " \
    "q td kl entropy alpha"
#define SETTING_WORDS                                                                            \
    "step steps epoch epochs iter iters iteration iterations updates batch batches num n max "   \
    "min size count counter len length dim seed version time timestamp unixtime date flos rank " \
    "id idx index pid patience interval freq every"

/* A word is a run of letters, alone or with the digits after it: acc1 has acc and acc1. */
static bool has_word(const char *words, const char *name)
{
    for (size_t length; *name; name += MAX(length, 1)) {
        for (length = 0; isalpha((unsigned char)name[length]);)
            length++;
        size_t digits = strspn(name + length, "0123456789");
        if (length && (word_among(words, name, length) || word_among(words, name, length + digits)))
            return true;
    }
    return false;
}

int metric_direction(const char *name)
{
    if (has_word(DOUBTFUL_WORDS, name))
        return 0;
    if (text_mentions(name, "loss") || has_word(LOWER_WORDS, name))
        return -1;
    return text_mentions(name, "accuracy") || has_word(HIGHER_WORDS, name);
}

const char *metric_direction_text(int direction)
{
    return direction < 0 ? "lower is better" : "higher is better";
}

enum metric_split metric_split(const char *name)
{
    return has_word("val valid validation eval dev valloss vloss", name) ? SPLIT_VALIDATION
           : has_word("test testloss", name)                             ? SPLIT_TEST
           : has_word("train training trainloss", name)                  ? SPLIT_TRAINING
                                                                         : SPLIT_UNSAID;
}

bool metric_is_record(const char *name)
{
    return text_mentions(name, "best") || has_word("min max lowest highest", name);
}

bool metric_is_loss(const char *name)
{
    return text_mentions(name, "loss") && metric_direction(name) < 0;
}

bool metric_shows_divergence(const char *name)
{
    return (metric_is_loss(name) || has_word(LOSS_WORDS, name)) && metric_direction(name) < 0 &&
           !metric_is_record(name) && !has_word(CONTESTED_WORDS, name) &&
           !word_among("lossg lossd gloss dloss", name, strlen(name));
}

bool metric_is_learning_rate(const char *name)
{
    return word_among("lr learning_rate", name, strlen(name));
}

bool metric_is_setting(const char *name)
{
    return !metric_direction(name) && has_word(SETTING_WORDS, name);
}
