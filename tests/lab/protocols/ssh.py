"""SSH servers, and clients that log in with a key and run one command."""

from ..run import Run, pairings


def _make_keys(run: Run) -> None:
    run.server.prepare(f"""
        ssh-keygen -q -N '' -t {run.dice.pick('ed25519', 'ecdsa')} -f host_key
        ssh-keygen -q -N '' -t ed25519 -f user_key""")


def sshd(run: Run) -> None:
    _make_keys(run)
    run.write("sshd.conf", f"""
        HostKey {run.folder}/host_key
        AuthorizedKeysFile {run.folder}/user_key.pub
        StrictModes no
        UsePAM no
        DebianBanner {run.dice.pick('yes', 'no')}""")
    run.serve("mkdir /run/sshd; /usr/sbin/sshd -De -f sshd.conf")


def openssh(run: Run) -> None:
    run.client.call("ssh -F none -i user_key -o StrictHostKeyChecking=no "
                    f"-o UserKnownHostsFile=known_hosts {run.server.name} true")


SCENARIOS = pairings("ssh", 22, [openssh], [sshd], visits=4, runs=4)
