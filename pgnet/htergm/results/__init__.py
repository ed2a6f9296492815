"""What `relax` and `sample` return."""
