"""The first revision. A new database is made from `tables` and stamped, so none is upgraded to this one.

MySQL commits each change to a table by itself, so a later migration must be safe to run again.
"""

revision = "0001"
down_revision = None
