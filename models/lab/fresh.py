"""The runs for a model's certificate: new seeds, and a mix of their own."""

from collections.abc import Iterable
from pathlib import Path

from .recording import Plan
from .run import Scenario

LEFT_OUT = Path("models/pretrained/left-out.txt")
FIRST_RUN = 3000  # above the number of every run that has been used: a run's name is its seed

# The share of its training runs that a scenario gets. The first prefix that matches decides.
# What is common on real links gets more, and so do small classes. Browsers cost the most.
SHARES = {"rtp/chromium": 0.13, "quic/chromium": 0.15, "tls/chromium": 0.15,
          "quic/ngtcp2_crowd": 0.8, "quic/scripted_transfers": 5, "quic/": 1,
          "dns/": 1.5, "tls/": 0.65,
          "ntp/": 2, "sip/": 0.4, "stun/": 0.5, "xmpp/": 0.5, "bittorrent/": 0.45,
          "ssh/": 0.5, "": 0.3}


def fresh_plan(scenarios: Iterable[Scenario], most_runs: int) -> Plan:
    left_out = LEFT_OUT.read_text().split()
    for scenario in scenarios:
        if not any(part in scenario.name for part in left_out):
            share = next(SHARES[prefix] for prefix in SHARES if scenario.name.startswith(prefix))
            runs = min(max(round(share * scenario.runs), 1), most_runs)
            yield scenario, range(FIRST_RUN, FIRST_RUN + runs)
