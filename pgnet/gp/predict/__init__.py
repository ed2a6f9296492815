"""Hidden paths, forecasts, interventions and model comparison, from a fitted model."""
