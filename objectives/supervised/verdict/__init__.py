"""What the sealed rows and the out-of-fold predictions say of the model that ships."""
