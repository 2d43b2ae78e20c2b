"""Statistics and the paper's claims. Nothing here reads or writes a file."""
