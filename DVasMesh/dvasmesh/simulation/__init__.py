"""Randomised CTA and MRA, drawn around real vessel trees."""
