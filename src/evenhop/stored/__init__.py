"""Reading what a release stored. Each old format has one migration, and no code behind them knows an old shape."""
