"""The timing constants of problems, verdicts and explanations. `algorithms.planning` shares out a budget."""

VERDICT_SECONDS = 0.5
"""What any verdict takes besides its fits. Many predictions add to it."""
CELLS_JUDGED_A_SECOND, MAX_JUDGING_SECONDS = 200_000, 3.0
BYTES_STORED_A_SECOND = 60_000_000
DEFAULTS_SHARE = 0.1
"""Of a verdict's time: for defaults that the search did not try."""
GRACE_SECONDS, GRACE_SHARE = 1.0, 0.15
"""How far a first verdict may overrun for its first member. Without one, a far worse model would ship."""
QUICK_FITS_SECONDS = 0.4
"""What the members of a first verdict's blend get, however late it begins."""
HELPERS_START_SECONDS = 3.0
"""What a cluster's worker takes to start a process for final fits."""
SIMPLE_SECONDS = 3.0
"""What the features of a simple model may take once the time is over."""
ROW_SECONDS, ROW_SECONDS_A_COLUMN = 1e-4, 3e-6
"""What a model takes to read one row, which counts against --max-latency."""
ROW_MARGIN = 1.6
"""A fit on all rows has more trees, or more rows to compare with, than the fold's fit that was timed."""

EXPLAIN_SECONDS, DROP_COLUMN_SECONDS = 14.0, 90.0
"""The most for an explanation that is given no time. They count from when the data has been read."""
MIN_REFIT_SECONDS = 0.5
"""What an explanation may spend on training the winner again, however little time it has."""
PROBE_SECONDS = 0.1
"""A batch of predictions that takes this long is enough to tell what a prediction costs."""
SECONDS_BETWEEN_LINES = 5.0
"""Of an explanation's progress."""

BANDIT_TRIALS, BANDIT_TRIAL_WORK = 150, 10**8
"""A bandit's default budget, and the steps × episodes × arms of a trial: a few hundredths of a second."""
SAMPLES_A_MINUTE, PIXELS_A_MINUTE = 50_000_000, 20_000_000
"""The default budget for sound and images is a minute for each so many values."""
FILES_A_MINUTE = 1500
"""The same for the images and clips that a table names."""

LOG_VERDICT_SECONDS, REWARD_MODEL_SECONDS, IMITATION_SECONDS_AN_ACTION = 0.8, 2.0, 0.03
"""For a log: any verdict, and the two models that no trial has timed, on the most rows that they take."""
