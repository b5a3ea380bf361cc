"""From a `Tree` to the blocks of a report: one module for each family of metrics."""
