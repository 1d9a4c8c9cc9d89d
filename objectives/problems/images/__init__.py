"""Images, classified by a convolutional network or by models of their pixels."""
