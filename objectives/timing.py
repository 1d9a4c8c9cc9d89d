"""The timing constants of problems, verdicts and explanations. `algorithms.planning` shares out a budget."""

VERDICT_SECONDS = 0.5
"""What any verdict takes besides its fits. Many predictions add to it."""
CELLS_JUDGED_A_SECOND = 200_000
MAX_JUDGING_SECONDS = 3.0
BYTES_STORED_A_SECOND = 60_000_000
DEFAULTS_SHARE = 0.1
"""The share of a verdict's time for defaults that the search did not try."""
GRACE_SECONDS = 1.0
GRACE_SHARE = 0.15
"""How far a first verdict may overrun for its first member. Without one, a far worse model would ship."""
QUICK_FITS_SECONDS = 0.4
"""What the members of a first verdict's blend get, however late it begins."""
HELPERS_START_SECONDS = 3.0
"""What a cluster's worker takes to start a process for final fits."""
SIMPLE_SECONDS = 3.0
"""What the features of a simple model may take once the time is over."""
ROW_SECONDS = 1e-4
ROW_SECONDS_A_COLUMN = 3e-6
"""What a model takes to read one row, which counts against --max-latency."""
ROW_MARGIN = 1.6
"""A fit on all rows has more trees, or more rows to compare with, than the fold's fit that was timed."""

EXPLAIN_SECONDS = 14.0
DROP_COLUMN_SECONDS = 90.0
"""The most for an explanation that is given no time. They count from when the data has been read."""
MIN_REFIT_SECONDS = 0.5
"""What an explanation may spend on training the winner again, however little time it has."""
PROBE_SECONDS = 0.1
"""A batch of predictions that takes this long is enough to tell what a prediction costs."""
SECONDS_BETWEEN_LINES = 5.0
"""The time between the lines that show an explanation's progress."""

BANDIT_TRIALS = 150
"""A bandit's default budget."""
BANDIT_TRIAL_WORK = 10**8
"""The steps × episodes × arms of a bandit's trial: a few hundredths of a second."""
SAMPLES_A_MINUTE = 50_000_000
PIXELS_A_MINUTE = 20_000_000
"""The default budget for sound and images is a minute for each so many values."""
FILES_A_MINUTE = 1500
"""The same for the images and clips that a table names."""

LOG_VERDICT_SECONDS = 0.8
"""What any verdict on a log takes."""
REWARD_MODEL_SECONDS = 2.0
IMITATION_SECONDS_AN_ACTION = 0.03
"""A log's two models that no trial has timed, on the most rows that they take."""
