"""Graphs and checks that the mesher's tests share."""
