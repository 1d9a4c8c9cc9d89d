"""What ties a table's rows together: `clocks` and `groups` propose, and `choice` measures and decides."""
