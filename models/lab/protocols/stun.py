"""Address discovery, relay allocation and connectivity checks that no call follows."""

from ..run import Run, ipv4_only, nobody, pairings
from ..scripts import ask
from .web import browse


def coturn(run: Run) -> None:
    dice = run.dice
    options = [dice.maybe("--fingerprint"), dice.maybe("--no-software-attribute"),
               dice.maybe("--no-stun-backward-compatibility"),
               dice.maybe("--response-origin-only-with-rfc5780")]
    run.serve(f"turnserver -n -m 0 -l stdout -L {run.server.address} --no-tls --no-dtls --no-cli "
              f"--db /run/db -a -u lab:secret -r {dice.domain()} {' '.join(options)}")


def stunclient(run: Run) -> None:
    run.client.call(f"turnutils_stunclient {run.server.address}", seconds=1)


def uclient(run: Run) -> None:
    run.client.call(f"turnutils_uclient -u lab -w secret -n 2 -c {run.dice.maybe('-t', 0.3)} "
                    f"-e {run.client.address} {run.server.address}", seconds=1)


@ipv4_only
def vovida(run: Run) -> None:
    run.client.call(f"stun {run.server.name} {run.dice.randint(1, 3)} "
                    f"-p {run.dice.randint(20000, 60000)}", seconds=1)


def aioice(run: Run) -> None:
    server = run.server.name, run.port
    relay = f"turn_server={server}, turn_username='lab', turn_password='secret'"
    run.client.call(run.python(f"""
        import aioice, asyncio
        ice = aioice.Connection(True, stun_server={server}, {run.dice.maybe(relay)})
        asyncio.run(ice.gather_candidates())"""), seconds=3)


def libnice(run: Run) -> None:
    dice = run.dice
    server = f"{run.server.address!r}, {run.port}"
    agents = [(dice.pick("RFC5245", "RFC5245", "GOOGLE"), dice.chance(0.4)) for _ in range(4)]
    run.client.call(run.python(f"""
        import ctypes, gi
        gi.require_version("Nice", "0.1")
        from gi.repository import GLib, Nice
        attach = ctypes.CDLL("libnice.so.10").nice_agent_attach_recv  # not in the bindings
        ignore = ctypes.CFUNCTYPE(None)(lambda: None)
        agents = []
        for dialect, relayed in {agents}:
            ice = Nice.Agent.new(GLib.main_context_default(), getattr(Nice.Compatibility, dialect))
            agents.append(ice)
            ice.set_properties(upnp=False, ice_tcp=False)
            stream = ice.add_stream(1)
            attach(ctypes.c_void_p(hash(ice)), stream, 1, None, ignore, None)
            if relayed:
                ice.set_relay_info(stream, 1, {server}, "lab", "secret", Nice.RelayType.UDP)
            else:
                ice.props.stun_server, ice.props.stun_server_port = {server}
            ice.gather_candidates(stream)
        loop = GLib.MainLoop()
        GLib.timeout_add({dice.size(800, 3500)}, loop.quit), loop.run()"""))


def chromium(run: Run) -> None:
    urls = [f"stun:{run.endpoint}", f"turn:{run.endpoint}", f"turn:{run.endpoint}?transport=tcp"]
    browse(run, f"""
        window.calls = [];
        for (const urls of {run.dice.choices(urls, k=8)}) {{
          const call = new RTCPeerConnection(
              {{iceServers: [{{urls, username: 'lab', credential: 'secret'}}]}});
          calls.push(call), call.createDataChannel(''), await call.setLocalDescription();
        }}
        await sleep(6);""")


def _ice_agent(run: Run, own: str, other: str, peer: str) -> str:
    """Both ends know the password. The one with no `peer` listens, and learns it from a check."""
    return run.python(f"""
        import aioice, asyncio
        async def call():
            loop = asyncio.get_running_loop()
            ice = aioice.Connection({bool(peer)})
            ice.local_username, ice.remote_username = {own!r}, {other!r}
            ice.local_password = ice.remote_password = "a password of the lab's"
            if not {peer!r}:
                bind = loop.create_datagram_endpoint
                loop.create_datagram_endpoint = lambda factory, local_addr: bind(
                    factory, local_addr=(local_addr[0], {run.port}))
            await ice.gather_candidates()
            if {peer!r}:
                await ice.add_remote_candidate(
                    aioice.Candidate.from_sdp("1 1 udp 1 {peer} {run.port} typ host"))
            await ice.connect()
            await asyncio.sleep(13)  # no call follows, only checks of consent
        asyncio.run(call())""")


def ice_answering(run: Run) -> None:
    run.paths += [run.dice.token(4, 24), run.dice.token(4, 24)]
    run.serve(_ice_agent(run, run.paths[0], run.paths[1], peer=""))


@ipv4_only
def ice_calling(run: Run) -> None:
    run.client.call(_ice_agent(run, run.paths[1], run.paths[0], run.server.address))


def keep_alive(run: Run) -> None:
    """Binding requests that hold a few ports of a NAT open, far more often than is usual."""
    dice = run.dice
    plans = []
    for _ in range(3):
        software = dice.maybe(dice.token(4, 40)).encode()
        attribute = b"\x80\x22\0%c%s" % (len(software), software + bytes(-len(software) % 4))
        attribute *= bool(software)
        gap = dice.size(150, 1200) / 1000
        plans.append([(gap, b"\0\1\0%c\x21\x12\xa4\x42%s%s" % (
            len(attribute), dice.randbytes(12), attribute)) for _ in range(int(20 / gap))])
    ask(run, plans)


SCENARIOS = [
    *pairings("stun", 3478, [libnice], [coturn], visits=1, runs=18),
    *pairings("stun", 3478, [libnice], [nobody], visits=1, runs=6),
    *pairings("stun", 3478, [stunclient, uclient, vovida, aioice], [coturn], visits=4, runs=14),
    *pairings("stun", 3478, [stunclient, aioice], [nobody], visits=2, runs=4),
    *pairings("stun", 3478, [chromium], [coturn], visits=1, runs=6),
    *pairings("stun", 3478, [ice_calling], [ice_answering], visits=1, runs=18),
    *pairings("stun", 3478, [keep_alive], [coturn], visits=1, runs=8),
]
