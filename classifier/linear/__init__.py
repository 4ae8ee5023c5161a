"""The standard method's linear model: fitting, calibration and scoring."""
