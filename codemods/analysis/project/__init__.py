"""The project's structure: modules, the index of files, classes and the call graph."""
