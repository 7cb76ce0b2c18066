"""Trains and measures the self-test checkpoint that Gesso embeds."""
