"""What desktop Slicer has and slicer-core lacks, no more forgiving than the real thing."""
