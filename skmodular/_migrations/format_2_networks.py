"""From format 2 to format 3, for streams and the networks of modules."""
