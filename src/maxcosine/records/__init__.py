"""Folders of members' records, and the arms and ensembles that they form."""
