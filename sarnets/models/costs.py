"""What a network costs, counted as the papers count it."""

import math

import keras
from keras import layers


def trainable_parameters(model: keras.Model) -> int:
    return sum(math.prod(weight.shape) for weight in model.trainable_weights)


def multiply_adds(model: keras.Model) -> int:
    """Of the convolutions, for a model built with an `input_size`. The first paper calls these FLOPs."""
    convolutions = (layer for layer in model.layers if isinstance(layer, layers.Conv2D | layers.DepthwiseConv2D))
    return sum(math.prod(layer.kernel.shape) * math.prod(layer.output.shape[1:3]) for layer in convolutions)


def darknet_flops(model: keras.Model) -> int:
    """Twice the multiply-adds, plus pooling: the second paper's count."""
    pools = (layer for layer in model.layers if isinstance(layer, layers.MaxPooling2D))
    return 2 * multiply_adds(model) + sum(math.prod((*p.pool_size, *p.output.shape[1:])) for p in pools)
