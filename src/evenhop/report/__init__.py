"""From result documents to pages, and from pages to HTML, the terminal, Markdown and LaTeX."""
