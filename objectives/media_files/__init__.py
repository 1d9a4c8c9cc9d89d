"""Images and clips on disk: finding them, and decoding them at one size or rate."""
