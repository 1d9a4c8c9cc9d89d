"""A Hydra script that fits a network or a kernel model, in NumPy, to made-up rows."""

import hydra
import numpy as np

rng = np.random.default_rng(0)
X = rng.uniform(size=(900, 8))
Y = np.sin(np.pi * X[:, 0] * X[:, 1]) + 2 * (X[:, 2] - 0.5) ** 2 + X[:, 3] + rng.normal(0, 0.05, 900)
X, Y = (X - 0.5) * 3.5, (Y - Y.mean()) / Y.std()


def network(rate, momentum, decay, width, scale, batch):
    first, second = rng.normal(0, scale, (8, width)), rng.normal(0, scale, width)
    weights = [first, np.zeros(width), second]
    speeds = [0, 0, 0]
    for _ in range(600):
        rows = rng.integers(600, size=batch)
        hidden = np.tanh(X[rows] @ first + weights[1])
        errors = (hidden @ second - Y[rows]) / batch
        back = np.outer(errors, second) * (1 - hidden**2)
        for at, gradient in enumerate([X[rows].T @ back, back.sum(0), errors @ hidden]):
            speeds[at] = momentum * speeds[at] - rate * (gradient.clip(-5, 5) + decay * weights[at])
            weights[at] += speeds[at]
    return np.tanh(X[600:] @ first + weights[1]) @ second


def kernel(ridge, power, a, b, c, rest):
    scaled = X * [a, a, b, c, *[rest] * 4]
    squares = (scaled**2).sum(1)
    gram = np.exp(-(np.abs(squares[:, None] + squares[:600] - 2 * scaled @ scaled[:600].T) ** (power / 2)))
    return gram[600:] @ np.linalg.solve(gram[:600] + ridge * np.eye(600), Y[:600])


@hydra.main(version_base=None)
def main(config):
    global rng
    rng = np.random.default_rng(1)  # Hydra's sweeper runs every trial in one process.
    settings = dict(config)
    predicted = {"network": network, "kernel": kernel}[settings.pop("model")](**settings)
    loss = float(np.sqrt(np.mean((predicted - Y[600:]) ** 2)))
    print(f"val_loss={loss}")
    return loss


if __name__ == "__main__":
    main()
