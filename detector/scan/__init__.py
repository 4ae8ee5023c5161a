"""The default detector: a scan statistic over regions of the feature space."""
