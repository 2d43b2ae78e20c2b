"""The timings of `maxcosine bench`."""
