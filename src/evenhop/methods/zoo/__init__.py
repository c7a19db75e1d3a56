"""The built-in methods, each holding only what sets it apart."""
