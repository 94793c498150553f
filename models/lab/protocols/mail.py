"""Mail clients, in the clear and with STARTTLS. Inside implicit TLS their flows are tls."""

from ..run import Run, ipv4_only, pairings
from .mail_servers import PROTOCOLS, aiosmtpd, dovecot, nginx, postfix


def _user(run: Run) -> str:
    return run.dice.word() + run.dice.maybe(f"@{run.dice.domain()}")


def _address(run: Run) -> str:
    return f"{run.dice.word()}@{run.dice.domain()}"


def _helo(run: Run) -> str:
    return run.dice.pick(run.client.name, run.dice.word(), run.dice.domain())


def _message(run: Run) -> str:
    return f"Subject: {run.dice.words(8)}\n\n{run.dice.text(50, 5000)}\n"


def curl(run: Run) -> None:
    dice, protocol = run.dice, PROTOCOLS[run.port]
    url = f"{protocol}{'s' if run.label == 'tls' else ''}://{run.server.name}/"
    task = (f"-T - --mail-from {_address(run)} --mail-rcpt {_address(run)} {url}{_helo(run)}"
            if protocol == "smtp" else f"-u {_user(run)}:{dice.token(6, 20)} {url}")
    run.client.call(f"curl -sSk {dice.maybe('--ssl')} {dice.maybe('--sasl-ir')} {task}",
                    _message(run))


@ipv4_only
def swaks(run: Run) -> None:
    options = run.dice.pick("--tls", "--tls", "--pipeline", "--protocol SMTP", "")
    run.client.call(f"swaks --silent 2 --server {run.server.name} --helo {_helo(run)} {options} "
                    f"--from {_address(run)} --to {_address(run)}")


def msmtp(run: Run) -> None:
    run.client.call(f"msmtp --host={run.server.name} --domain={_helo(run)} --tls-certcheck=off "
                    f"--tls={run.dice.pick('on', 'off')} -f {_address(run)} {_address(run)}",
                    _message(run))


def smtplib(run: Run) -> None:
    login = f"mail.login({_user(run)!r}, {run.dice.token(6, 20)!r})"
    run.client.call(run.python(f"""
        import smtplib
        mail = smtplib.SMTP({run.server.name!r}, local_hostname={_helo(run)!r})
        {run.dice.pick('mail.starttls()', login, '')}
        mail.sendmail({_address(run)!r}, {_address(run)!r}, {_message(run)!r})"""))


def imaplib(run: Run) -> None:
    run.client.call(run.python(f"""
        import imaplib
        mail = imaplib.IMAP4({run.server.name!r})
        {run.dice.maybe('mail.starttls()')}
        mail.login({_user(run)!r}, {run.dice.token(6, 20)!r})
        mail.select(), mail.fetch("1", "(RFC822)"), mail.logout()"""))


def poplib(run: Run) -> None:
    run.client.call(run.python(f"""
        import poplib
        mail = poplib.POP3({run.server.name!r})
        {run.dice.pick('mail.stls()', 'mail.capa()', '', '')}
        mail.user({_user(run)!r}), mail.pass_({run.dice.token(6, 20)!r})
        mail.stat(), mail.retr(1), mail.quit()"""))


def fetchmail(run: Run) -> None:
    security = run.dice.pick("sslproto ''", "sslproto auto no sslcertck")
    run.client.call("fetchmail --check -f -",
                    f"poll {run.server.name} protocol {run.label} user '{_user(run)}' "
                    f"password '{run.dice.token(6, 20)}' {security}\n")


def mbsync(run: Run) -> None:
    run.write("mbsyncrc", f"""
        IMAPStore far
        Host {run.server.name}
        User {_user(run)}
        Pass {run.dice.token(6, 20)}
        AuthMechs LOGIN
        SSLType {run.dice.pick('None', 'STARTTLS')}
        CertificateFile ca.pem

        MaildirStore near
        Inbox inbox

        Channel mail
        Far :far:
        Near :near:
        Create Near""")
    run.client.call("mbsync -q -c mbsyncrc mail")


def mutt(run: Run) -> None:
    scheme = run.label.removesuffix("3")
    run.write("muttrc", f"""
        set ssl_force_tls=no ssl_starttls={run.dice.pick('yes', 'no')} folder=.
        set ssl_ca_certificates_file=ca.pem
        set {scheme}_user={_user(run)} {scheme}_pass={run.dice.token(6, 20)}""")
    run.client.call(f"TERM=vt100 script -qc 'mutt -F muttrc -f {scheme}://{run.server.name}/' "
                    ">/dev/null", seconds=2)


def mpop(run: Run) -> None:
    run.client.call(f"mpop -q --host={run.server.name} --user={_user(run)} --auth=user --keep=on "
                    f"--passwordeval='echo {run.dice.token(6, 20)}' --deliver=mbox,/dev/null "
                    f"--tls={run.dice.pick('on', 'off')} --tls-certcheck=off")


SCENARIOS = [
    *pairings("smtp", 25, [curl, swaks, msmtp, smtplib], [postfix, aiosmtpd, dovecot, nginx],
              visits=4, runs=8),
    *pairings("imap", 143, [curl, imaplib, fetchmail, mbsync, mutt], [dovecot, nginx],
              visits=4, runs=12),
    *pairings("pop3", 110, [curl, poplib, fetchmail, mpop, mutt], [dovecot, nginx],
              visits=4, runs=12),
    *pairings("tls", 465, [curl], [postfix], visits=4, runs=4),
    *pairings("tls", 993, [curl], [dovecot], visits=4, runs=4),
]
