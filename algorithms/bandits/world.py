"""The stages that play the environment's part. Gaussian rewards are in units of the noise."""

from .compiling import Stage, inlined
from .draws import any_index, exact_beta, normal_pair, uniform
from .game import Game, Stages
from .lanes import Lanes, anywhere, call, full, gather, maximum, minimum, to_word, where

ARM, REWARD, REPLACED, CONTEXT = range(4)
"""The rows of an entry in the queue. The context takes all the rest."""
SEED_WORDS = 8
RANKS = 10
"""A trace counts the pulls of the best nine arms one by one, and of all others together."""
TRACE_ROWS = 3 + RANKS


@inlined
def slot(game: Game, step: int) -> int:
    """The first row of that step's entry in the queue."""
    return (step & game.queue_mask) * (CONTEXT + game.features)


@inlined
def _run(stages: Stages, game: Game) -> None:
    index = 0
    while stages[index]:
        call(stages[index], game)
        index += 1


@Stage
def play(game: Game) -> None:
    """Play `quota` steps, moving on to the next group of episodes whenever one ends."""
    for _ in range(game.quota):
        if game.step < 0:
            game.step = 0
            game.seen = 0
            _run(game.opening, game)
            continue
        _run(game.turn, game)
        game.step += 1
        if game.step == game.steps:
            game.group += 1
            game.step = -1
        elif game.batch == 1 or game.step % game.batch == 0:
            while game.seen < game.step - game.delay:
                _run(game.learning, game)
                game.seen += 1


@Stage
def reset(game: Game) -> None:
    for word in range(4):
        game.world_random[word] = game.seeds[SEED_WORDS * game.group + word]
        game.policy_random[word] = game.seeds[SEED_WORDS * game.group + 4 + word]
    for row in range(game.memory_rows):
        game.memory[row] = game.start[row]


@Stage
def give_means(game: Game) -> None:
    for arm in range(game.arms):
        game.means[arm] = game.given[arm]


@Stage
def find_best(game: Game) -> None:
    best = game.means[0]
    for arm in range(1, game.arms):
        best = maximum(best, game.means[arm])
    game.best[0] = best


@inlined
def _from_prior(game: Game, arm: int) -> Lanes:
    first = game.given[2 * arm]
    second = game.given[2 * arm + 1]
    if game.binary:
        return exact_beta(game.world_random, full(first), full(second))
    return first + second * normal_pair(game.world_random)[0]


@Stage
def draw_means(game: Game) -> None:
    for arm in range(game.arms):
        game.means[arm] = _from_prior(game, arm)


@Stage
def turn_over(game: Game) -> None:
    """With probability `turnover`, an arm from the prior takes a random one's place.

    The news travels with this step's reward, so the policy hears of it no sooner than of anything else.
    """
    happens = uniform(game.world_random) < game.turnover
    news = slot(game, game.step) + REPLACED
    game.queue[news] = -1.0
    if anywhere(happens):
        game.queue[news] = where(happens, any_index(game.world_random, game.arms), -1.0)
        mean = _from_prior(game, 0)
        for arm in range(game.arms):
            game.means[arm] = where(game.queue[news] == arm, mean, game.means[arm])


@Stage
def drift(game: Game) -> None:
    """Every mean takes a Gaussian step, unannounced. Rates bounce off 0 and 1."""
    for arm in range(game.arms):
        mean = game.means[arm] + game.drift * normal_pair(game.world_random)[0]
        if game.binary:
            mean = maximum(mean, 0 - mean)
            mean = minimum(mean, 2 - mean)
        game.means[arm] = mean


@Stage
def draw_slopes(game: Game) -> None:
    """Each arm's coefficients are their means plus a lower triangle times standard normals."""
    for arm in range(game.arms):
        for i in range(game.features):
            row = arm * game.features + i
            game.context[i] = normal_pair(game.world_random)[0]  # No context has been drawn yet.
            slope = full(game.given[row * (game.features + 1)])
            for j in range(i + 1):
                slope += game.given[row * (game.features + 1) + 1 + j] * game.context[j]
            game.slopes[row] = slope


@Stage
def draw_context(game: Game) -> None:
    game.context[0] = 1.0
    for feature in range(1, game.features):
        game.context[feature] = normal_pair(game.world_random)[0]


@Stage
def apply_slopes(game: Game) -> None:
    for arm in range(game.arms):
        mean = full(0.0)
        for feature in range(game.features):
            mean += game.slopes[arm * game.features + feature] * game.context[feature]
        game.means[arm] = minimum(maximum(mean, 0.0), 1.0) if game.binary else mean


@Stage
def draw_table_row(game: Game) -> None:
    """A row holds its class and then its features. The arm of that class pays 1, the others 0."""
    start = to_word(any_index(game.world_random, game.table_rows) * game.features)
    game.context[0] = 1.0
    for feature in range(1, game.features):
        game.context[feature] = gather(game.table, start + feature)
    label = gather(game.table, start)
    for arm in range(game.arms):
        game.means[arm] = where(label == arm, 1.0, 0.0)


@Stage
def keep_min_probability(game: Game) -> None:
    explores = uniform(game.policy_random) < game.min_probability * game.arms
    game.choice[0] = where(explores, any_index(game.policy_random, game.arms), game.choice[0])


@inlined
def _chosen_mean(game: Game) -> Lanes:
    choice = game.choice[0]
    mean = game.means[0]
    for arm in range(1, game.arms):
        mean = where(choice == arm, game.means[arm], mean)
    return mean


@Stage
def pay(game: Game) -> None:
    row = slot(game, game.step)
    mean = _chosen_mean(game)
    game.queue[row + ARM] = game.choice[0]
    if game.binary:
        game.queue[row + REWARD] = where(uniform(game.world_random) < mean, 1.0, 0.0)
    else:
        game.queue[row + REWARD] = mean + normal_pair(game.world_random)[0]
    for feature in range(game.features):
        game.queue[row + CONTEXT + feature] = game.context[feature]
    # Kahan's summation: a plain float32 sum would be off by percents after a million steps.
    before = game.regrets[2 * game.group]
    lost = game.regrets[2 * game.group + 1]
    gap = game.best[0] - mean + lost
    after = before + gap
    game.regrets[2 * game.group] = after
    game.regrets[2 * game.group + 1] = gap - (after - before)


@Stage
def trace(game: Game) -> None:
    """For the period that this step falls in: regret so far, mean reward, best choices and pulls by rank."""
    period = game.step * game.periods // game.steps
    row = (game.group * game.periods + period) * TRACE_ROWS
    choice = game.choice[0]
    mean = _chosen_mean(game)
    rank = full(0.0)
    game.traces[row] = game.regrets[2 * game.group]
    game.traces[row + 1] += mean
    game.traces[row + 2] += where(mean == game.best[0], 1.0, 0.0)
    for arm in range(game.arms):
        is_ahead = (game.means[arm] > mean) | ((game.means[arm] == mean) & (choice > arm))
        rank += where(is_ahead, 1.0, 0.0)
    for place in range(min(game.arms, RANKS)):
        game.traces[row + 3 + place] += where(minimum(rank, RANKS - 1) == place, 1.0, 0.0)
