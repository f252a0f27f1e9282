"""What operators ask of a cloud: `explain`, `trace`, `doctor` and `adopt`."""
