"""What a sample's stored audit says of its completeness and purity."""

from oddstar.figures.exhibits import Omission, Section
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.sample.choice import Sample


def audit_section(sample: Sample, unit: WavelengthUnit) -> Section:
    return Section("Completeness and purity", [Omission("The audit", "This cut has not been audited.")])
