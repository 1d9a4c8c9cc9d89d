"""Runs the migrations on the connection that `schema` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="bakeoff_version")
context.run_migrations()
