"""The documents that leave the program. Their JSON names are a promise to users."""
