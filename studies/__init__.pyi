from .evaluation import evaluate as evaluate
from .stored import names as names
from .study import Study as Study
from .study import load as load
from .tuning import tune as tune
from .verdict.record import Verdict as Verdict
