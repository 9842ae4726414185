backend: none
