"""All input: the stores that hold runs, and a reader for each layout. Shipped as `supervise.readers`."""
