"""Where the input files come from: known addresses, downloads, archives and the demo generator."""
