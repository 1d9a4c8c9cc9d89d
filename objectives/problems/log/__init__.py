"""Logged decisions: evaluate a policy on them, or tune one."""
