"""Loops that look at what OVN shows. An update only tells them where to look."""
