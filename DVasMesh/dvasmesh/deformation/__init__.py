"""From a scan to a named graph, by deforming a template."""
