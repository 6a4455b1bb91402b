"""transformers' Trainer: a tiny GPT-2 learns to count, at a rate that warms up to far too much.

    ckptsafe run --heal 3 -- python diverging_trainer.py

All that it knows of ckptsafe is CKPTSAFE_ATTEMPT. A resume restores the rate that the optimizer and
the scheduler had, so the attempt goes into the schedule's function, which is not saved.
"""

import os

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import get_last_checkpoint

OUT = "out"
attempt = int(os.environ.get("CKPTSAFE_ATTEMPT", "0"))
peak_rate = 3.0 / 300**attempt

set_seed(0)
config = GPT2Config(
    vocab_size=64, n_positions=16, n_embd=32, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0
)
model = GPT2LMHeadModel(config)
optimizer = torch.optim.AdamW(model.parameters(), lr=1.0)
schedule = torch.optim.lr_scheduler.LambdaLR(
    optimizer, lambda step: min(peak_rate, 3e-3 * 1.25 ** max(0, step - 120))
)
rows = [torch.arange(first, first + 16) % 64 for first in range(64)]
trainer = Trainer(
    model,
    TrainingArguments(
        OUT,
        max_steps=400,
        logging_steps=10,
        save_steps=10,
        save_total_limit=2,
        disable_tqdm=True,
        dataloader_pin_memory=False,
        report_to=[],
    ),
    train_dataset=[{"input_ids": row, "labels": row} for row in rows],
    optimizers=(optimizer, schedule),
)
last = get_last_checkpoint(OUT) if os.path.isdir(OUT) else None
if last:
    print(f"resumed from {os.path.basename(last)}", flush=True)
trainer.train(resume_from_checkpoint=last)
