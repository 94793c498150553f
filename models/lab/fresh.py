"""The runs for a model's certificate: new seeds, and fewer of them than the training table has."""

from collections.abc import Iterable
from pathlib import Path

from .recording import Plan
from .run import Scenario

LEFT_OUT = Path("models/pretrained/left-out.txt")
FIRST_RUN = 1000  # above the number of every training run, and a run's name is its seed

# The share of its training runs that a scenario gets. The first prefix that matches decides.
# Small classes get more, and browsers less, since they cost the most.
SHARES = {"rtp/chromium": 0.13, "quic/chromium": 0.1, "tls/chromium": 0.1, "quic/ngtcp2_crowd": 0.1,
          "ntp/": 0.5, "sip/": 0.4, "stun/": 0.4, "xmpp/": 0.4, "bittorrent/": 0.22, "": 0.3}


def fresh_plan(scenarios: Iterable[Scenario], most_runs: int) -> Plan:
    left_out = LEFT_OUT.read_text().split()
    for scenario in scenarios:
        if not any(part in scenario.name for part in left_out):
            share = next(SHARES[prefix] for prefix in SHARES if scenario.name.startswith(prefix))
            runs = min(max(round(share * scenario.runs), 1), most_runs)
            yield scenario, range(FIRST_RUN, FIRST_RUN + runs)
