"""SpeechBrain's Checkpointer, keeping the newest checkpoint."""

import kit
from speechbrain.utils.checkpoints import Checkpointer
from speechbrain.utils.epoch_loop import EpochCounter
from torch_kit import arrays, learn, net_and_optimizer

net, optimizer = net_and_optimizer()
counter = EpochCounter(kit.LAST)
checkpointer = Checkpointer("out", {"model": net, "counter": counter, "optimizer": optimizer})
if checkpointer.recover_if_possible():
    kit.resumed(counter.current, arrays(net, optimizer))

for epoch in counter:
    learn(net, optimizer, epoch)
    kit.trained(epoch, arrays(net, optimizer))
    checkpointer.save_and_keep_only(meta={"loss": 1 / epoch})
