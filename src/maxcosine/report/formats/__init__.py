"""Writers that turn one document into Markdown, HTML, CSV and LaTeX."""
