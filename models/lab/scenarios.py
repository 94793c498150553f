"""Everything that the lab can record."""

from .protocols import (apps, bittorrent, busy_tunnels, calls, dns, long_quic, mail, ntp, others,
                        proxies, replayed_calls, scripted_quic, scripted_sip, ssh, stun, vpn, web,
                        webrtc, xmpp)

FAMILIES = (web, apps, proxies, long_quic, dns, ssh, mail, xmpp, calls, replayed_calls, webrtc,
            scripted_quic, scripted_sip, stun, bittorrent, vpn, busy_tunnels, ntp, others)
SCENARIOS = {scenario.name: scenario for family in FAMILIES for scenario in family.SCENARIOS}
