"""The vessel graph, at which every part of the engine meets."""
