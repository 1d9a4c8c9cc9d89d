"""An ordinary PyTorch script with flags and a checkpoint. It knows nothing of bakeoff."""

import argparse
from pathlib import Path

import torch
from sklearn.datasets import load_digits

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--optimizer", choices=["adam", "sgd"], default="adam")
parser.add_argument("--momentum", type=float, default=0.0)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--out", type=Path, default=Path())
options = parser.parse_args()

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
pixels, digits = (torch.tensor(each, device=device) for each in load_digits(return_X_y=True))
pixels = pixels.float() / 16
network = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.ReLU(), torch.nn.Linear(32, 10)).to(device)
if options.optimizer == "adam":
    optimizer = torch.optim.Adam(network.parameters(), options.lr)
else:
    optimizer = torch.optim.SGD(network.parameters(), options.lr, options.momentum)

checkpoint = options.out / "checkpoint.pt"
done = 0
if checkpoint.exists():
    done, weights, state = torch.load(checkpoint)
    network.load_state_dict(weights)
    optimizer.load_state_dict(state)


def validation_loss():
    return torch.nn.functional.cross_entropy(network(pixels[1400:]), digits[1400:]).item()


if done == options.epochs:  # A kill may have come before its last line was logged.
    print(f"epoch {done - 1} val_loss={validation_loss():.5f}")

for epoch in range(done, options.epochs):
    for batch in torch.arange(1400).split(100):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(pixels[batch]), digits[batch]).backward()
        optimizer.step()
    print(f"epoch {epoch} val_loss={validation_loss():.5f}")
    # A kill while it saves must not spoil the checkpoint.
    torch.save((epoch + 1, network.state_dict(), optimizer.state_dict()), options.out / "draft.pt")
    (options.out / "draft.pt").replace(checkpoint)
