"""Finds changes that would break a program written against the released commit."""
