"""From a table's columns to a model's features, the same way at tuning, at prediction and in a refit."""

# ruff: noqa: F401
from .encoders import Feature
from .fingerprints import column_fingerprints, fingerprint
from .labels import LabelIndex, Labels, label_key
from .table_encoder import Encoded, TableEncoder
