"""Timings: `maxcosine bench`, and the modules `full_size` and `long_premises`, which run on their own."""
