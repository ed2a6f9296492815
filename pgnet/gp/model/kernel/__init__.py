"""The compiled parts of the model. Importing `density` compiles the filters."""
