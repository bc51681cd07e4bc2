"""What a run hands back: the result, its report, its picture and its folder."""
