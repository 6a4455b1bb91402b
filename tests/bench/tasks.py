"""The programs that are measured. Each runs once per line of input and prints its seconds.

usage: tasks.py TASK [ARGUMENT...]
"""

import itertools
import os
import sys
import time
import warnings
from pathlib import Path

import torch

MIB = 1 << 20
ANSWERS = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # libraries print too


def serve(work, prepare=lambda: None):
    for _ in sys.stdin:
        prepare()
        began = time.perf_counter()
        work()
        print(time.perf_counter() - began, file=ANSWERS)


def serve_saves(save, megabytes):
    state = {f"layer{i}.weight": torch.randn(MIB) for i in range(megabytes // 4)}
    serve(lambda: save(state), prepare=lambda: state["layer0.weight"].normal_())


def fsync(path):
    fd = os.open(path, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


def torch_plain():
    serve_saves(lambda state: torch.save(state, "model.pt"), 512)


def torch_by_hand():
    def save(state):
        torch.save(state, "model.pt.tmp")
        fsync("model.pt.tmp")
        os.rename("model.pt.tmp", "model.pt")
        fsync(".")

    serve_saves(save, 512)


def torch_sized(megabytes, fresh_names=False):
    names = (f"model-{number}.pt" if fresh_names else "model.pt" for number in itertools.count())
    serve_saves(lambda state: torch.save(state, next(names)), int(megabytes))


def async_save(megabytes):
    """Its stall ends when the call returns. Its writing is waited for outside the time."""
    import torch.distributed.checkpoint as dcp

    warnings.simplefilter("ignore")
    state = {f"layer{i}.weight": torch.randn(MIB) for i in range(int(megabytes) // 4)}
    for _ in sys.stdin:
        began = time.perf_counter()
        written = dcp.async_save(state, checkpoint_id="checkpoint", no_dist=True)
        stall = time.perf_counter() - began
        written.result()
        print(stall, file=ANSWERS)


def trainer_run(steps, save_steps):
    """A whole run, whose checkpoints have 60 MiB."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.GPT2Config(vocab_size=8192, n_embd=256, n_layer=4, n_head=4)
    torch.set_num_threads(1)  # the other core is the file server
    samples = [{"input_ids": row, "labels": row} for row in torch.randint(8192, (64, 128))]
    for number, _ in enumerate(sys.stdin):
        arguments = transformers.TrainingArguments(
            f"run{chr(ord('a') + number)}",
            max_steps=int(steps),
            save_steps=int(save_steps),
            save_total_limit=2,
            per_device_train_batch_size=4,
            disable_tqdm=True,
            report_to=[],
            use_cpu=True,
            dataloader_pin_memory=False,
        )
        model = transformers.GPT2LMHeadModel(config)
        trainer = transformers.Trainer(model, arguments, train_dataset=samples)
        trainer.remove_callback(transformers.PrinterCallback)
        began = time.perf_counter()
        trainer.train()
        print(time.perf_counter() - began, file=ANSWERS)


def safetensors(synced=False):
    from safetensors.torch import save_file

    def save(state):
        save_file(state, "model.safetensors")
        if synced:
            fsync("model.safetensors")

    serve_saves(save, 256)


def trainer(synced=False):
    import transformers

    class Stopwatch(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            if state.global_step > 1:  # only now, so that no step runs beside another's save
                print(self.seconds, file=ANSWERS)
            if not sys.stdin.readline():
                sys.exit()
            self.began = time.perf_counter()

        def on_save(self, args, state, control, **_):
            for path in Path(f"checkpoint-{state.global_step}").iterdir() if synced else ():
                fsync(path)
            self.seconds = time.perf_counter() - self.began

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.GPT2Config(vocab_size=8192, n_embd=512, n_layer=4, n_head=8)
    tokens = torch.randint(8192, (8,))
    arguments = transformers.TrainingArguments(
        ".",
        max_steps=1000,
        save_steps=1,
        save_total_limit=1,
        disable_tqdm=True,
        report_to=[],
        use_cpu=True,
        dataloader_pin_memory=False,
    )
    transformers.Trainer(
        transformers.GPT2LMHeadModel(config),
        arguments,
        train_dataset=[{"input_ids": tokens, "labels": tokens}],
        callbacks=[Stopwatch()],
    ).train()


def ballast():
    """The second save ends the first one's version, which gives the keeper work."""
    weights = torch.randn(64 * MIB)

    def save():
        torch.save(weights.mul_(1.001), "model.pt")
        torch.save(weights[:1].clone(), "model.pt")

    serve(save)


def steps(threads=None):
    torch.set_num_threads(threads or os.cpu_count())
    model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(4)))
    optimizer, batch = torch.optim.AdamW(model.parameters()), torch.randn(64, 1024)

    def train():
        for _ in range(10):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()

    serve(train)


def adam_series():
    """Five checkpoints of 96 MiB, with real AdamW steps on noisy gradients between them."""
    torch.manual_seed(0)
    weights = [torch.nn.Parameter(torch.randn(1024, 1024) * 0.02) for _ in range(8)]
    optimizer = torch.optim.AdamW(weights, lr=1e-4, fused=True)
    noise = torch.randn(2048, 1024) * torch.randn(1024).exp() * 1e-4

    def write():
        for save in range(5):
            for _ in range(20):
                for weight, row in zip(weights, torch.randint(1024, (8,)), strict=True):
                    weight.grad = noise[row : row + 1024]
                optimizer.step()
            os.mkdir(str(save))
            state = {"model": [w.data for w in weights], "optimizer": optimizer.state_dict()}
            torch.save(state, f"{save}/checkpoint.pt")

    serve(write)


TASKS = {
    "torch-plain": torch_plain,
    "torch-by-hand": torch_by_hand,
    "torch-sized": torch_sized,
    "async-save": async_save,
    "trainer-run": trainer_run,
    "safetensors": safetensors,
    "safetensors-synced": lambda: safetensors(synced=True),
    "trainer": trainer,
    "trainer-synced": lambda: trainer(synced=True),
    "ballast": ballast,
    "steps-all-cores": steps,
    "steps-one-core": lambda: steps(threads=1),
    "adam-series": adam_series,
}

if __name__ == "__main__":
    TASKS[sys.argv[1]](*sys.argv[2:])
