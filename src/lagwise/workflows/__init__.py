"""What Lagwise does, a module for each verb."""
