"""From a file's bytes to a raw table: a module per format."""
