"""What a feature needs for `explain` and `doctor`."""
