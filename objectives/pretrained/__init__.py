"""Pretrained encoders: images, clips or texts in, vectors out.

A `Backbone` is a network's files, and an `Embedder` runs one at one size. A `Corpus` holds a study's items
and their vectors, by way of a cache on disk. An `Allowance` says which embedders a run can afford.
"""
