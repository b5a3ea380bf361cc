"""What is saved only to spare work, and may be deleted at any time."""
