from .evaluation import evaluate as evaluate
from .external import ask as ask
from .external import tell as tell
from .stored import names as names
from .study import Study as Study
from .study import load as load
from .tuning import tune as tune
from .verdict.record import Verdict as Verdict
