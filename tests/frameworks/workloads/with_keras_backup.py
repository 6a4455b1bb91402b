"""Keras' BackupAndRestore. The variant "double" also keeps copies of the checkpoint before."""

import keras
import kit
from keras_kit import arrays, fit, network


def report_resume(_):
    if done := int(model.optimizer.iterations):
        kit.resumed(done, arrays(model))


model = network()
backup = keras.callbacks.BackupAndRestore(
    "out", double_checkpoint=kit.VARIANT == "double", delete_checkpoint=False
)
fit(model, backup, keras.callbacks.LambdaCallback(on_train_begin=report_resume))
