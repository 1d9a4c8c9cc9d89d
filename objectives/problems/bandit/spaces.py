"""Each built-in policy's search space, and the settings that it tries first: the textbook's, then a guess."""

import math

from ...space import Choice, Float, Params, Space
from .rules import BASELINE
from .simulation import Simulation

_MIN_RATE = 1e-6


def space_of(name: str, simulation: Simulation) -> tuple[Space, list[Params]]:
    space, starts = _spaces(simulation)[name]
    drift = simulation.settings.drift
    if drift and name != BASELINE:
        fading = {"forgets": Choice([False, True]), "forgetting": _log(1e-5, 0.3)}
        space |= Space(fading, {"forgetting": ("forgets", [True])})
        guess = {"forgets": True, "forgetting": drift / simulation.noise / 4}
        starts = [starts[0] | {"forgets": False}, starts[-1] | guess]
    return space, [space.nearest(start) for start in starts]


def _log(low: float, high: float) -> Float:
    return Float(low, high, log=True)


def _spaces(simulation: Simulation) -> dict[str, tuple[Space, list[Params]]]:
    # Where successes are rare, the gaps between arms are small, and so is the right temperature or bonus.
    if simulation.binary:
        level = min(max(simulation.level, _MIN_RATE), 1 - _MIN_RATE)
        max_temperature = 1.0
    else:
        level = 1.0
        max_temperature = 10.0
    unit = 10.0 ** math.floor(math.log10(level))
    epsilon = _log(1e-3, 1.0)
    sharpness = _log(0.25, 32.0)
    temperature = _log(unit / 100, max_temperature)
    decay = {"schedule": Choice(["fixed", "decaying"]), "half_life": _log(1.0, max(simulation.steps, 2))}
    linear = (
        Space({"exploration": _log(0.01, 10.0), "ridge": _log(0.01, 1000.0)}),
        [{"exploration": 1.0, "ridge": 1.0}, {"exploration": 0.4, "ridge": 5.0}],
    )
    if simulation.binary:
        priors = {"prior_successes": _log(0.25, 100.0), "prior_failures": _log(0.25, 10 / unit)}
        flat = {"prior_successes": 1.0, "prior_failures": 1.0}
        informed = {"prior_successes": 2.0, "prior_failures": 2 * (1 - level) / level}
    else:
        priors = {"prior_sd": _log(0.01, 100.0)}
        flat = {"prior_sd": 1.0}
        informed = flat
    return {
        "linucb": linear,
        "linear_thompson": linear,
        "thompson": (
            Space(priors | {"sharpness": sharpness}),
            [flat | {"sharpness": 1.0}, informed | {"sharpness": 2.0}],
        ),
        "ucb": (
            Space({"exploration": _log(math.sqrt(unit) / 100, 4.0)}),
            [{"exploration": 1.0}, {"exploration": math.sqrt(level) / 2}],
        ),
        "epsilon_greedy": (
            Space({"epsilon": epsilon} | decay, {"half_life": ("schedule", ["decaying"])}),
            [
                {"epsilon": 0.1, "schedule": "fixed"},
                {"epsilon": 1.0, "schedule": "decaying", "half_life": len(simulation.names) / level},
            ],
        ),
        "softmax": (Space({"temperature": temperature}), [{"temperature": 0.1}, {"temperature": level / 4}]),
        "epsilon_softmax": (
            Space({"epsilon": epsilon, "temperature": temperature}),
            [{"epsilon": 0.1, "temperature": 0.1}, {"epsilon": 0.25, "temperature": level / 2}],
        ),
        BASELINE: (Space(), [{}]),
    }
