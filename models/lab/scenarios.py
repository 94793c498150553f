"""Everything that the lab can record."""

from .protocols import apps, bittorrent, calls, dns, mail, ntp, others, ssh, stun, vpn, web, xmpp

FAMILIES = web, apps, dns, ssh, mail, xmpp, calls, stun, bittorrent, vpn, ntp, others
SCENARIOS = {scenario.name: scenario for family in FAMILIES for scenario in family.SCENARIOS}
