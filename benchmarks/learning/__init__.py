"""How well oddstar learns from a few stars, and how true its audits are."""
