"""Everything that the lab can record."""

from .protocols import dns, ntp, others, ssh, web

SCENARIOS = {scenario.name: scenario
             for family in (web, dns, ssh, ntp, others) for scenario in family.SCENARIOS}
