"""Clips of sound, classified by tuned spectrogram features or a convolutional network."""
