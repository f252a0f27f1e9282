"""Networks and the segments that carry them."""
