"""timm's CheckpointSaver, which hard-links the last checkpoint as the best and as one of two."""

import os

import kit
from timm.models import resume_checkpoint
from timm.utils import CheckpointSaver
from torch_kit import arrays, learn, net_and_optimizer

net, optimizer = net_and_optimizer()
saver = CheckpointSaver(net, optimizer, checkpoint_dir="out", decreasing=True, max_history=2)
done = 0
if os.path.exists("out/last.pth.tar"):
    done = resume_checkpoint(net, "out/last.pth.tar", optimizer, log_info=False)
    saver.load_state_dict_from_checkpoint("out/last.pth.tar")
    kit.resumed(done, arrays(net, optimizer))

os.makedirs("out", exist_ok=True)
for step in kit.steps_after(done):
    learn(net, optimizer, step)
    kit.trained(step, arrays(net, optimizer))
    saver.save_checkpoint(epoch=step - 1, metric=1 / step)
