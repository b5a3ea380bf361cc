"""The structs that pass between the stages: the bundle, the rows of a journal, steps and the tree."""
