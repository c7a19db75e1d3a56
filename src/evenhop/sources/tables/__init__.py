"""Files and data frames, each behind the one `Table` interface."""
