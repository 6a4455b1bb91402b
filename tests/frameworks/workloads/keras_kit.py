"""The network of the Keras workloads."""

import keras
import kit
import numpy as np


def network():
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(64), keras.layers.Dense(1)])
    model.compile("adam", "mse", run_eagerly=True)
    model.optimizer.build(model.trainable_variables)
    return model


def arrays(model):
    return [variable.numpy() for variable in (*model.weights, *model.optimizer.variables)]


def fit(model, *callbacks, initial_epoch=0):
    def report(epoch, _):
        kit.trained(epoch + 1, arrays(model))

    model.fit(
        np.random.default_rng(0).normal(size=(4, 32)),
        np.ones(4),
        initial_epoch=initial_epoch,
        epochs=kit.LAST,
        shuffle=False,
        verbose=0,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=report), *callbacks],
    )
