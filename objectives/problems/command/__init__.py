"""Any program, tuned as it is."""
