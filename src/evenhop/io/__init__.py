"""Tables, archives and other libraries' objects, in and out."""
