"""Where trials run: inline, in processes or on Dask."""
