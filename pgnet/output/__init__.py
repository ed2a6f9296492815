"""Tables, plots and the report. Nothing here imports a model."""
