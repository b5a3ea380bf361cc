"""A live run or round."""
