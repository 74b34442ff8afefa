"""Files and tables in, panels out."""
