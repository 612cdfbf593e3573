"""The small network that the learners in this folder share."""

from itertools import pairwise

import numpy as np

HIDDEN = 48


class Network:
    """Two hidden ReLU layers, trained by Adam."""

    def __init__(self, inputs, outputs, rng):
        # The layers are views of one vector, so that Adam and copying take a few NumPy calls.
        shapes = list(pairwise([inputs, HIDDEN, HIDDEN, outputs]))
        size = sum((rows + 1) * columns for rows, columns in shapes)
        self.parameters, self.gradient = np.zeros((2, size), np.float32)
        self.layers = layers_of(self.parameters, shapes)
        self.layer_gradients = layers_of(self.gradient, shapes)
        self.mean, self.square, self.updates = np.zeros(size), np.zeros(size), 0
        for weights, bias in self.layers[:-1]:
            weights[:] = rng.normal(size=weights.shape) / np.sqrt(len(weights))
            bias[:] = rng.uniform(-0.3, 0.3, size=bias.shape)
        weights, _ = self.layers[-1]
        weights[:] = 0.01 * rng.normal(size=weights.shape)

    def __call__(self, inputs):
        self.activations = [np.asarray(inputs, np.float32)]
        for weights, bias in self.layers[:-1]:
            self.activations.append(np.maximum(self.activations[-1] @ weights + bias, 0))
        weights, bias = self.layers[-1]
        return self.activations[-1] @ weights + bias

    def backward(self, slope):
        """Turn a loss's slope at the outputs of the last call into its slope at the inputs."""
        slope = np.asarray(slope, np.float32)
        for depth in reversed(range(len(self.layers))):
            weight_gradient, bias_gradient = self.layer_gradients[depth]
            weight_gradient[:] = self.activations[depth].T @ slope
            bias_gradient[:] = slope.sum(axis=0)
            slope = slope @ self.layers[depth][0].T
            if depth:
                slope *= self.activations[depth] > 0
        return slope

    def descend(self, slope, rate):
        """Step downhill, given a loss's slope at the outputs of the last call."""
        self.backward(slope)
        self.updates += 1
        self.mean += 0.1 * (self.gradient - self.mean)
        self.square += 0.001 * (self.gradient**2 - self.square)
        if self.updates % 1000 == 0:
            # A dead unit's momentum would decay into subnormal numbers, which are slow.
            self.mean[np.abs(self.mean) < 1e-30] = 0
        rate *= (1 - 0.999**self.updates) ** 0.5 / (1 - 0.9**self.updates)
        self.parameters -= rate * self.mean / (np.sqrt(self.square) + 1e-8)

    def follow(self, other, share=1.0):
        """Move this share of the way to another network's parameters."""
        self.parameters += share * (other.parameters - self.parameters)


def layers_of(vector, shapes):
    layers, start = [], 0
    for rows, columns in shapes:
        block = vector[start : start + (rows + 1) * columns].reshape(rows + 1, columns)
        layers.append((block[:-1], block[-1]))
        start += block.size
    return layers


def log_softmax(logits):
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
