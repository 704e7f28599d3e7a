"""One pass along a row, from frames to records and a mosaic."""
