"""From a batch of payments to scores, actions and reasons."""
