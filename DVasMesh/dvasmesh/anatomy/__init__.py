"""What is known of each anatomy: its branches, their names and its template."""
