"""Blending, calibration, design matrices and spectra."""
