"""`Detector`, the steps of training, scoring and evaluating, and the saved model."""
