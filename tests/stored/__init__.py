"""Small fitted models, stored once for each format, with what they then gave."""
