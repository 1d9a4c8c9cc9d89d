"""The sizes of what a convolutional network's layers put out (Dumoulin and Visin, 2016)."""

POOL = 2


def output_side(side: int, kernel: int, *, stride: int = 1, padding: int = 0) -> int:
    """floor((W − F + 2P) / S) + 1, or 0 where the kernel does not fit."""
    if min(kernel, stride) < 1 or padding < 0:
        raise ValueError(f"No layer has kernel {kernel}, stride {stride} and padding {padding}.")
    if not side:
        return 0
    return max((side - kernel + 2 * padding) // stride + 1, 0)


def side_after(side: int, depth: int, kernel: int, *, stride: int = 1, padding: int = 0) -> int:
    """After `depth` blocks of a convolution and a 2 × 2 pooling. Only the first convolution strides."""
    for _ in range(depth):
        side = output_side(side, kernel, stride=stride, padding=padding)
        side = output_side(side, POOL, stride=POOL)
        stride = 1
    return side


def max_blocks(side: int, kernel: int, *, stride: int = 1, padding: int = 0) -> int:
    """The greatest depth that leaves an output."""
    if 2 * padding >= kernel:
        raise ValueError(f"A padding of {padding} around a kernel of {kernel} allows any depth.")
    depth = 0
    while side_after(side, depth + 1, kernel, stride=stride, padding=padding):
        depth += 1
    return depth
