"""What every resource gets without asking."""
