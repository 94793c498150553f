"""A chat server that federates with nobody, and its clients."""

from ..run import Run, ipv4_only, pairings


def prosody(run: Run) -> None:
    dice = run.dice
    run.write("prosody.cfg.lua", f"""
        run_as_root = true; data_path = "."; certificates = "."; log = {{warn = "*console"}}
        modules_enabled = {{"roster", "saslauth", "tls", "disco", {dice.maybe('"register"')}}}
        modules_disabled = {{"s2s"}}; allow_registration = true
        c2s_require_encryption = {dice.pick('true', 'false')}; allow_unencrypted_plain_auth = true
        authentication = "{dice.pick('internal_plain', 'internal_hashed')}"
        ssl = {{certificate = "chain.pem", key = "key.pem"}}
        VirtualHost "{run.server.name}\"""")
    run.serve("prosody -F --config ./prosody.cfg.lua")


def ejabberd(run: Run) -> None:
    run.write("ejabberd.yml", f"""
        hosts: [{run.server.name}]
        certfiles: [{run.folder}/chain.pem, {run.folder}/key.pem]
        acme: {{auto: false}}
        listen: [{{port: {run.port}, ip: "{run.server.address}", module: ejabberd_c2s,
                  {run.dice.pick('starttls', 'starttls_required')}: true}}]
        modules: {{{run.dice.maybe('mod_register: {}')}}}""")
    run.serve("EJABBERD_CONFIG_PATH=ejabberd.yml EJABBERD_LOG_PATH=/run/log "
              "ERL_LIBS=/usr/lib/$(uname -m)-linux-gnu erl +S 1 +sbwt none -noinput "
              "-mnesia dir '\"/run/db\"' -s ejabberd")


def _account(run: Run) -> str:
    return f"{run.dice.word()}@{run.server.name}"


def go_sendxmpp(run: Run) -> None:
    run.client.call(f"go-sendxmpp -n -u {_account(run)} -p secret -j {run.endpoint} "
                    f"{_account(run)}", "hello\n", seconds=3)


@ipv4_only
def sendxmpp(run: Run) -> None:
    run.client.call(f"sendxmpp {run.dice.maybe('-t -n', 0.7)} -u {run.dice.word()} -p secret "
                    f"-j {run.server.name} {_account(run)}", "hello\n", seconds=3)


def libstrophe(run: Run) -> None:
    run.write(".config/xmppc.conf", f"[default]\njid={_account(run)}\npwd=secret")
    run.client.call("xmppc --mode roster list", seconds=3)


def slixmpp(run: Run) -> None:
    run.client.call(run.python(f"""
        import slixmpp
        chat = slixmpp.ClientXMPP({_account(run)!r}, "secret")
        chat.ca_certs = "ca.pem"
        chat.connect(({run.server.address!r}, {run.port}))
        chat.process(forever=False)"""), seconds=5)


CLIENTS = [go_sendxmpp, sendxmpp, libstrophe, slixmpp]

SCENARIOS = [
    *pairings("xmpp", 5222, CLIENTS, [prosody], visits=3, runs=24),
    *pairings("xmpp", 5222, CLIENTS, [ejabberd], visits=4, runs=6),
]
