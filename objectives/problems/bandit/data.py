"""Arms that come from data: a labelled table's classes, a log's actions, or an A/B test's variants."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....algorithms.bandits.experience import Experience
from ....algorithms.experiments.means import Units, estimate_means
from ...decisions.columns import ExperimentOptions, LogColumns
from ...decisions.experiment import read_experiment, require_spread
from ...decisions.records import Records, as_typed, read_records
from ...errors import InputError
from ...features import Labels, fingerprint
from ...reading import as_labels, read_sheet, require_columns, stored_plan
from ...settings import path_of
from .checks import MAX_FEATURES, checked, max_arms, max_steps
from .contexts import Contexts
from .settings import BanditSettings
from .simulation import Simulation

MAX_ROWS = 50_000
MAX_LOGGED_ROWS = 5_000_000
_MIN_REWARDS = 50
_MIN_REWARDS_AN_ARM = 5
_STEP_LIMIT_DIVISOR = 100
"""An episode is by default as long as the data, up to `max_steps` over this."""
_MIN_NOISE_SHARE = 1e-6  # of the rewards' whole variance


def read_labelled(settings: BanditSettings) -> Simulation:
    """Each class is an arm, and a row's own class pays 1."""
    if settings.rewards == "gaussian":
        raise InputError("A labelled table sets the rewards itself. Leave out --rewards.")
    sheet = read_sheet(
        settings.source,
        settings.options,
        types=as_labels([str(settings.target)]),
        stored=stored_plan(settings.decisions),
    )
    frame = sheet.frame
    notes = sheet.table.notes
    column, *dropped = require_columns(frame, [settings.target, *settings.drop])
    frame = frame.drop(columns=[name for name in dropped if name != column])
    labels = Labels.of(frame.loc[:, column])
    _require_arms(labels, column, "--target", max_arms(features=1))
    used = np.flatnonzero(labels.codes >= 0)
    if len(used) < len(frame):
        notes.append(f"Rows left out for having no {column}: {len(frame) - len(used):,}.")
    used = used[_sample(len(used), notes)]
    sheet = sheet.take(used)
    contexts = Contexts.fit(sheet, [name for name in frame if name != column])
    vectors = contexts.vectors(sheet)[0]
    settings = replace(settings, decisions={"plan": contexts.encoder.plan.state()})
    return Simulation(
        settings=checked(settings, arms_in_data=len(labels.spellings), features_in_data=vectors.shape[1]),
        names=labels.spellings,
        level=1 / len(labels.spellings),
        contexts=contexts,
        vectors=vectors,
        table=np.column_stack([labels.codes[used], vectors]).astype(np.float32),
        about=f"from {len(used):,} labelled rows with {vectors.shape[1]} features",
        fingerprint=fingerprint(frame),
        notes=[*notes, *labels.notes, *_context_notes(contexts)],
    )


def read_logged(settings: BanditSettings) -> Simulation:
    """Each action is an arm, known only as well as its rows tell."""
    columns = LogColumns(
        action=str(settings.action),
        reward=str(settings.reward),
        propensity=settings.propensity,
        context=settings.context,
    )
    log = read_records(settings.source, columns, settings.options, decisions=settings.decisions)
    actions = log.actions
    notes = list(log.notes)
    _require_arms(actions, log.columns.action, "--action", max_arms(len(settings.context)))
    if len(log) > MAX_LOGGED_ROWS:
        raise InputError(f"The log has {len(log):,} rows; the most is {MAX_LOGGED_ROWS:,}. Use the latest.")

    contexts = None
    vectors = np.empty((len(log), 0))
    table = None
    if log.columns.context:
        sample = _sample(len(log), notes)
        contexts = Contexts.fit(log.sheet.take(sample), log.columns.context)
        vectors = contexts.vectors(log.sheet)[0]
        settings = replace(settings, decisions={"plan": contexts.encoder.plan.state()})
        table = np.column_stack([actions.codes[sample], vectors[sample]]).astype(np.float32)
        notes += _context_notes(contexts)

    settings = _filled(settings, _inferred_from_log(settings, log, vectors))
    return Simulation(
        settings=checked(settings, arms_in_data=len(actions.spellings), features_in_data=vectors.shape[1]),
        names=as_typed(actions.spellings),
        level=float(log.rewards.mean()),
        contexts=contexts,
        vectors=vectors,
        table=table,
        log=log,
        too_thin=_why_too_thin(log),
        about=f"drawn anew for each episode from what {len(log):,} logged rows leave possible",
        fingerprint=fingerprint(log.frame),
        notes=notes,
    )


def _inferred_from_log(settings: BanditSettings, log: Records, vectors: np.ndarray) -> dict[str, Any]:
    """The settings that a log suggests: the steps, and for rewards other than 0 and 1 their noise."""
    is_binary = bool(np.isin(log.rewards, (0, 1)).all())
    if settings.rewards == "bernoulli" and not is_binary:
        raise InputError(f"Column {log.columns.reward!r} holds more than 0 and 1. Leave out --rewards.")
    inferred: dict[str, Any] = {"steps": _default_steps(len(log), features=vectors.shape[1])}
    if not is_binary or settings.rewards == "gaussian":
        inferred |= {"rewards": "gaussian", "noise": _rounded(_noise(log, vectors))}
    return inferred


def _default_steps(rows: int, *, features: int) -> int:
    return min(rows, max_steps(features) // _STEP_LIMIT_DIVISOR)


def _why_too_thin(log: Records) -> str | None:
    rewarded = np.count_nonzero(log.rewards)
    arms = len(log.actions.spellings)
    needed = max(_MIN_REWARDS, _MIN_REWARDS_AN_ARM * arms)
    if rewarded >= needed:
        return None
    return (
        f"only {rewarded:,} of the log's rows earned a reward, and {arms:,} arms need {needed:,}, "
        "so the simulated arms are mostly guesses"
    )


def read_measured(settings: BanditSettings) -> Simulation:
    """The measured means take the test's place in the settings, so the study resumes without its file."""
    reading = settings.experiment or ExperimentOptions()
    test = read_experiment(
        settings.source, str(settings.arm), [str(settings.outcome)], reading, settings.options
    )
    measured = test.outcomes[0]
    known = (test.arms >= 0) & ~np.isnan(measured.values)
    rows = Units(test.arms, measured.values, measured.counts).take(known)
    means = estimate_means(rows, len(test.names))
    sizes = np.bincount(rows.arms, rows.counts)
    inferred: dict[str, Any] = {"steps": _default_steps(int(sizes.sum()), features=0)}
    if not measured.is_rate:
        for name, mean in zip(test.names, means, strict=True):
            require_spread(name, measured.name, mean)
        # A row may sum up many participants, who each vary that much more.
        variances = sizes * [mean.variance for mean in means]
        noise = np.sqrt(np.average(variances, weights=sizes - 1))
        inferred |= {"rewards": "gaussian", "noise": _rounded(noise)}
    inferred["arms"] = {name: _rounded(mean.value) for name, mean in zip(test.names, means, strict=True)}
    path = path_of(settings.source)
    inferred["ab"] = str(path) if path else None
    settings = replace(settings, source=None, arm=None, outcome=None, experiment=None)
    settings = _filled(settings, inferred)
    return replace(Simulation.of(settings), notes=test.notes)


def _filled(settings: BanditSettings, inferred: dict[str, Any]) -> BanditSettings:
    """The settings, with what the data suggests wherever the user has said nothing."""
    unstated = {key: value for key, value in inferred.items() if getattr(settings, key) is None}
    return replace(settings, **unstated)


def _rounded(value: float) -> float:
    """Ten digits, so that the order of a table's rows cannot change the problem's identity."""
    return float(f"{value:.10g}")


def _noise(log: Records, vectors: np.ndarray) -> float:
    """The deviation of rewards about each arm's least-squares fit."""
    centred = log.rewards - log.rewards.mean()
    arms = len(log.actions.spellings)
    sums = Experience.of(arms, log.actions.codes, centred, None, vectors)
    explained = np.einsum("ai,aij,aj->", sums.moments, np.linalg.pinv(sums.grams), sums.moments)
    freedom = len(log) - np.linalg.matrix_rank(sums.grams).sum()
    unexplained = centred @ centred - explained
    variance = unexplained / freedom if freedom >= arms else centred.var()
    deviation = float(np.sqrt(max(variance, _MIN_NOISE_SHARE * centred.var())))
    return deviation or 1.0


def _require_arms(labels: Labels, column: str, option: str, most: int) -> None:
    if not 2 <= len(labels.spellings) <= most:
        raise InputError(
            f"Each label in {column!r} becomes an arm, so it needs 2 to {most:,}, "
            f"not {len(labels.spellings):,}. Name another {option}."
        )


def _sample(rows: int, notes: list[str]) -> np.ndarray:
    if rows <= MAX_ROWS:
        return np.arange(rows)
    notes.append(f"Contexts come from a sample of {MAX_ROWS:,} rows.")
    return np.sort(np.random.default_rng(0).choice(rows, MAX_ROWS, replace=False))


def _context_notes(contexts: Contexts) -> list[str]:
    width, kept = contexts.projection.shape
    notes = list(contexts.encoder.notes)
    if width > kept and kept == MAX_FEATURES:
        notes.append(f"{width} features became {kept} principal components.")
    return notes
