"""What commands share: settings, and the stages that take runs from a store to their results."""
