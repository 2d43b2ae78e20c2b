"""`maxcosine sweep`: a workspace for each combination of settings, and one report of them all."""
