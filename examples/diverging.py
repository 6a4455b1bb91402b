"""Plain PyTorch, with a learning rate that warms up to far too much. It resumes, as train.py does.

    ckptsafe run --heal 3 -- python diverging.py

All that it knows of ckptsafe is CKPTSAFE_ATTEMPT, by which it lowers its rate after a rollback.
"""

import os
from pathlib import Path

import torch
from spirals import make_data, make_model

EPOCHS = 40
CHECKPOINT = Path("out/model.pt")
attempt = int(os.environ.get("CKPTSAFE_ATTEMPT", "0"))
peak_rate = 1.0 / 100**attempt

points, labels = make_data()
model = make_model()
optimizer = torch.optim.Adam(model.parameters())
done = 0
if CHECKPOINT.exists():
    state = torch.load(CHECKPOINT)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    done = state["epoch"]
    print(f"resumed from epoch {done}", flush=True)

CHECKPOINT.parent.mkdir(exist_ok=True)
for epoch in range(done + 1, EPOCHS + 1):
    optimizer.param_groups[0]["lr"] = rate = peak_rate * min(1, 1.5 ** (epoch - 20))
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(epoch))
    for batch in order.split(32):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(points[batch]), labels[batch]).backward()
        optimizer.step()
    loss = torch.nn.functional.cross_entropy(model(points), labels).item()
    print(f"epoch {epoch}: rate {rate:.2g}, loss {loss:.4f}", flush=True)
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    torch.save({"epoch": epoch, "loss": loss, **state}, CHECKPOINT)
