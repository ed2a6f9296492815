"""Tables in, one validated container out."""
