"""Makes docs/report.png from a real run: a small transformer learns Python's own source, is
killed in the midst of a save, diverges when its learning rate jumps, and is rolled back.

usage: report_picture.py FOLDER PICTURE. FOLDER is made, and keeps the run and its page.
"""

import sys
from pathlib import Path

from support import ckptsafe, need_tool, run
from support.browser import chromium

TRAIN = """
import argparse, io, os, signal, torch
from torch import nn

stop, rate_jumps, dies = (int(os.environ.get(name, 0)) for name in ("STOP", "JUMP", "DIE"))
torch.manual_seed(0)
torch.set_num_threads(1)
text = torch.tensor(list(open(argparse.__file__, "rb").read())) % 128
train, held_out = text[:-8000], text[-8000:]

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(128, 48)
        self.place = nn.Parameter(0.1 * torch.randn(32, 48))
        self.attend = nn.TransformerEncoderLayer(
            48, 4, 96, 0, batch_first=True, norm_first=True, bias=False)
        self.head = nn.Linear(48, 128, bias=False)

    def forward(self, data, starts):
        rows = data[starts[:, None] + torch.arange(33)]
        mask = nn.Transformer.generate_square_subsequent_mask(32)
        logits = self.head(self.attend(self.embed(rows[:, :-1]) + self.place, mask))
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten())
        return loss, (logits.argmax(-1) == rows[:, 1:]).float().mean()

model = Model()
optimizer = torch.optim.SGD(model.parameters(), 0.15, momentum=0.9)
step, losses = 0, []
if os.path.exists("out/model.pt"):
    saved = torch.load("out/model.pt")
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    step = saved["step"]
    torch.manual_seed(step)
os.makedirs("out", exist_ok=True)
while step < stop:
    step += 1
    rate = 0.15 * min(step / 50, 1 - step / 1700)
    if rate_jumps and step > rate_jumps:
        rate *= 1.011 ** (step - rate_jumps)
    optimizer.param_groups[0]["lr"] = rate
    loss, _ = model(train, torch.randint(len(train) - 33, (16,)))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
    if step % 25 == 0:
        with torch.no_grad():
            val_loss, accuracy = model(held_out, torch.arange(0, 7900, 64))
        state = {"step": step, "loss": sum(losses[-25:]) / 25, "val_loss": val_loss.item(),
                 "val_accuracy": accuracy.item(), "lr": rate,
                 "model": model.state_dict(), "optimizer": optimizer.state_dict()}
        if step == dies:
            torch.save(state, whole := io.BytesIO())
            (file := open("out/model.pt", "wb", buffering=0)).write(whole.getvalue()[:50_000])
            os.kill(os.getpid(), signal.SIGKILL)
        torch.save(state, "out/model.pt")
"""


def main(folder, picture):
    folder.mkdir()
    (folder / "train.py").write_text(TRAIN)

    def train(status=0, **env):
        ckptsafe("run", "--", sys.executable, "train.py", cwd=folder, env=env, status=status)

    train(STOP=1500, DIE=375, status=None)
    train(STOP=1075, JUMP=700)
    ckptsafe("-C", "out", "report", "-o", "diverged.html", cwd=folder)
    ckptsafe("-C", "out", "rollback", "last-good", cwd=folder)
    train(STOP=1500)
    ckptsafe("-C", "out", "pack", cwd=folder)
    ckptsafe("-C", "out", "report", "-o", "report.html", cwd=folder)
    with chromium() as browser:
        browser.open(folder / "report.html").screenshot(picture, down_to="#run > .card")
    run(need_tool("pngquant"), "--force", "--strip", "--nofs", "--output", picture, "64", picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
