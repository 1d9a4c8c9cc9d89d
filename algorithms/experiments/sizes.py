"""How many units a test needs."""

import math

from scipy import special

from .contrasts import Standard

_ROUNDS = 20


def units_needed(
    difference: float,
    variances: tuple[float, float],
    shares: tuple[float, float],
    standard: Standard,
    power: float,
    variance_if_alike: float = 0.0,
) -> int:
    """The units of all arms together, for one arm's true `difference` from the control to be found.

    Args:
        difference: The smallest that matters.
        variances: Of one unit, in the control and in the arm.
        shares: Of all units, in the control and in the arm.
        standard: The evidence that is asked for. If it is for every look, it is planned for the result.
        power: The chance of finding the difference.
        variance_if_alike: For a rate, the variance of one unit of both arms together.

    Example:
        >>> units_needed(0.5, variances=(1, 1), shares=(0.5, 0.5), standard=Standard(), power=0.8)
        128
    """
    spread = math.sqrt(variances[0] / shares[0] + variances[1] / shares[1])
    cautious = max(spread, math.sqrt(variance_if_alike * (1 / shares[0] + 1 / shares[1])))
    fewest = 2 / min(shares)
    degrees = math.inf
    units = fewest
    for _ in range(_ROUNDS):  # The degrees of freedom depend on the answer.
        needed = standard.errors_needed(degrees, standard.planned or 1)
        margin = float(special.stdtrit(degrees, power))
        estimate = max(((needed * cautious + margin * spread) / difference) ** 2, fewest)
        units = estimate if degrees == math.inf else (units + estimate) / 2
        degrees = units * sum(shares) - 2
    return math.ceil(units)
