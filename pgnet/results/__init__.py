"""What a fit gives back: tables, pictures and files."""
