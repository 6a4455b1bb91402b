"""Keras' ModelCheckpoint, as .keras files or (variant "h5") as HDF5 weights, named by epoch."""

import glob

import keras
import kit
from keras_kit import arrays, fit, network

model = network()
suffix = "weights.h5" if kit.VARIANT == "h5" else "keras"
if saved := sorted(glob.glob(f"out/epoch_*.{suffix}")):
    model.load_weights(saved[-1])
    kit.resumed(int(model.optimizer.iterations), arrays(model))

saver = keras.callbacks.ModelCheckpoint(
    "out/epoch_{epoch:02d}." + suffix, save_weights_only=kit.VARIANT == "h5"
)
fit(model, saver, initial_epoch=int(model.optimizer.iterations))
