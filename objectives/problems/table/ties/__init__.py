"""What ties a table's rows together: `dates`, `order` and `groups` propose, and `choice` decides."""
