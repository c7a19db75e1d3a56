"""Decision rules that repair a gap without retraining."""
