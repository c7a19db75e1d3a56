"""The public verbs and their results. Import them from `evenhop` itself."""
