"""The questions that users ask. Each answer is a record of figures, which `report` puts into words."""
