"""The report: its tables and figures are made here, and its prose is in templates/."""
