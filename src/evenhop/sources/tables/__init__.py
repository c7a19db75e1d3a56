"""Files and data frames, each behind the one `Table` interface of `table.py`.

Start at `opening.open_table`, which chooses among these:

- `frames.py` holds data frames and mappings in memory.
- `text.py` and `parquet.py` give tables that DuckDB reads (`sql.py`, with the SQL for a cell in `cells.py`).
  `parts.py` finds a table's files, and `workbook.py` makes text of a spreadsheet.
- For text, `records.py` divides lines, `layout.py` sniffs the delimiter and finds the first line, `headers.py` judges
  whether that is a header, and `text_file.py` loads the rows.
"""
