"""Edits that several families of passes build on."""
