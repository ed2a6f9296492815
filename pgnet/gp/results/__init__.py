"""What `fit`, `search` and `sample` return."""
