"""Trains a model pack for repolc. `models/README.md` explains the method."""
