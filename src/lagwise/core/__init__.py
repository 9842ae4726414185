"""Value types that every stage shares. Nothing here reads a file or fits a model."""
