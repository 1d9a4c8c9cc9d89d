"""From a table's columns to a model's features, the same way at tuning and at prediction."""

# ruff: noqa: F401
from .encoders import Feature
from .fingerprints import column_fingerprints, fingerprint
from .inference import Declared
from .labels import LabelIndex, Labels, label_key
from .schema import Encoded, Schema
