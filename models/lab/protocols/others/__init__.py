"""Protocols that the shipped model has no class for. It learns to leave them unknown."""

from . import (access, discovery, files, messaging, monitoring, routing, stores, streams, text,
               tunnels)

FAMILIES = access, discovery, files, messaging, monitoring, routing, stores, streams, text, tunnels
SCENARIOS = [scenario for family in FAMILIES for scenario in family.SCENARIOS]
