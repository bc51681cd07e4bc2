"""The files in which graphs and meshes are read and written."""
