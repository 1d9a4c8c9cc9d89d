"""The only code that uses Optuna's private names or its tables.

They may change in any minor release of Optuna; `tests/storage/test_optuna_adapter.py` then fails.
`tables` and `studies` do not import Optuna, so that listing studies is quick.
"""
