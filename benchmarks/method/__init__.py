"""The paper's method, beside the libraries that do the same."""
