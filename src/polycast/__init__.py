"""Forecast many related time series, and prove how good the forecast is."""
