"""trusscan: measures the growing truss of every tomato plant along a greenhouse row."""
