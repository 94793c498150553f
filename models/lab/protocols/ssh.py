"""SSH servers, and their clients. A window closes before the login, so not all of them log in."""

from ..run import Run, pairings


def _make_keys(run: Run) -> None:
    run.server.prepare(f"""
        ssh-keygen -q -N '' -t {run.dice.pick('ed25519', 'ecdsa')} -f host_key
        ssh-keygen -q -N '' -t ed25519 -f user_key""")


def _key_exchanges(run: Run) -> str:
    """Releases differ mostly in what they leave out."""
    return run.dice.pick("+curve25519-sha256", "-sntrup*", "-sntrup*,curve*", "-diffie*")


def sshd(run: Run) -> None:
    _make_keys(run)
    run.write("sshd.conf", f"""
        HostKey {run.folder}/host_key
        AuthorizedKeysFile {run.folder}/user_key.pub
        StrictModes no
        UsePAM no
        VersionAddendum {run.dice.pick('none', 'none', run.dice.word())}
        KexAlgorithms {_key_exchanges(run)}
        DebianBanner {run.dice.pick('yes', 'no')}""")
    run.serve("mkdir /run/sshd; /usr/sbin/sshd -De -f sshd.conf")


def dropbear(run: Run) -> None:
    _make_keys(run)
    run.serve("dropbearconvert openssh dropbear host_key bear_key; dropbear -FEs -r bear_key")


def asyncssh(run: Run) -> None:
    _make_keys(run)
    run.serve(run.python("""
        import asyncio, asyncssh
        loop = asyncio.get_event_loop()
        loop.run_until_complete(asyncssh.listen(server_host_keys=["host_key"]))
        loop.run_forever()"""))


def openssh(run: Run) -> None:
    options = [f"-o 'KexAlgorithms={_key_exchanges(run)}'", run.dice.maybe("-C", 0.2),
               run.dice.maybe("-c aes128-ctr,aes256-ctr", 0.3),
               run.dice.maybe("-m hmac-sha2-256,hmac-sha1", 0.3)]
    run.client.call("ssh -F none -i user_key -o BatchMode=yes -o StrictHostKeyChecking=no "
                    f"-o UserKnownHostsFile=known_hosts {' '.join(options)} {run.server.name} true")


def dbclient(run: Run) -> None:
    run.client.call(f"dbclient -yy lab@{run.server.name} true")


def plink(run: Run) -> None:
    run.client.call(f"plink -batch lab@{run.server.name} true")


def libssh2(run: Run) -> None:
    run.client.call(f"curl -sSk --key user_key -u root: sftp://{run.server.name}{run.folder}/hosts")


def paramiko(run: Run) -> None:
    run.client.call(run.python(f"""
        import paramiko
        paramiko.Transport(({run.server.name!r}, {run.port})).start_client()"""))


SCENARIOS = pairings("ssh", 22, [openssh, dbclient, plink, libssh2, paramiko],
                     [sshd, dropbear, asyncssh], visits=3, runs=10)
