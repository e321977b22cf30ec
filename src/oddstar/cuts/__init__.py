"""The language of cuts: text, parsing and evaluation."""
