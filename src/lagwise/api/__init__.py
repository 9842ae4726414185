"""The Python interface, which the command line also uses. Heavy libraries are imported late."""
