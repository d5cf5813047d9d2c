"""The estimator: running a chain, landmarks, streams, confidence, imputation, the model file."""
