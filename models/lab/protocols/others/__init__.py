"""Protocols that the shipped model has no class for. It learns to leave them unknown."""

from . import (access, announcements, discovery, files, messaging, monitoring, paced, routing,
               stores, streams, text, tunnels)

FAMILIES = (access, announcements, discovery, files, messaging, monitoring, paced, routing, stores,
            streams, text, tunnels)
SCENARIOS = [scenario for family in FAMILIES for scenario in family.SCENARIOS]
