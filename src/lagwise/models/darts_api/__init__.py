"""Lagwise's models as Darts models, on Darts' series. Importing this package imports Darts."""
