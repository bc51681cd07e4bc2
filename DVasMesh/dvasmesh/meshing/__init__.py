"""From a vessel graph to an all-hexahedral mesh."""
