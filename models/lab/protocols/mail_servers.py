"""Mail servers with one account, which deliver nothing. The run's port says what they speak."""

from ..run import Run

PROTOCOLS = {25: "smtp", 110: "pop3", 143: "imap", 465: "smtp", 993: "imap", 995: "pop3"}


def _greeting(run: Run) -> str:
    return run.dice.words(8)


def postfix(run: Run) -> None:
    dice = run.dice
    run.write("postfix/main.cf", f"""
        compatibility_level = 3.6
        myhostname = {run.server.name}
        queue_directory = /run/queue
        data_directory = /run/data
        maillog_file = /dev/stdout
        mynetworks = {run.client.literal}
        alias_maps =
        default_transport = discard
        smtpd_peername_lookup = no
        smtpd_banner = $myhostname ESMTP {dice.pick('Postfix', _greeting(run), dice.token(9, 70))}
        smtpd_discard_ehlo_keywords = {' '.join(dice.sample(['vrfy', 'etrn', 'dsn', 'chunking',
                                                             'smtputf8', 'pipelining'], 3))}
        smtpd_tls_security_level = may
        smtpd_tls_wrappermode = {'yes' if run.label == 'tls' else 'no'}
        smtpd_tls_chain_files = {run.folder}/key.pem {run.folder}/chain.pem""")
    run.write("postfix/master.cf", f"""
        {run.port} inet n - n - - smtpd
        cleanup unix n - n - 0 cleanup
        rewrite unix - - n - - trivial-rewrite
        proxymap unix - - n - - proxymap
        anvil unix - - n - 1 anvil
        tlsmgr unix - - n - 1 tlsmgr
        postlog unix-dgram n - n - 1 postlogd""")
    run.serve("install -d -o postfix /run/data /run/queue/public /run/queue/private "
              "/run/queue/incoming /run/queue/pid; /usr/lib/postfix/sbin/master -d -c $PWD/postfix")


def aiosmtpd(run: Run) -> None:
    run.serve(f"python3 -m aiosmtpd -n -l {run.server.address}:{run.port} --no-requiretls "
              f"--tlscert chain.pem --tlskey key.pem {run.dice.maybe('--size 1000000')}")


def dovecot(run: Run) -> None:
    dice = run.dice
    protocol = PROTOCOLS[run.port].replace("smtp", "submission")
    for number in range(dice.randint(1, 3)):
        run.write(f"mail/new/{number}", f"Subject: {dice.words(8)}\n\n{dice.text(50, 5000)}")
    run.write("dovecot.conf", f"""
        protocols = {protocol}
        listen = {run.server.address}
        state_dir = /run/state
        log_path = /dev/stderr
        login_greeting = {dice.pick('Dovecot ready.', _greeting(run))}
        disable_plaintext_auth = no
        auth_mechanisms = plain {dice.maybe('login')} {dice.maybe('cram-md5', 0.3)}
        ssl_cert = <chain.pem
        ssl_key = <key.pem
        submission_relay_host = localhost
        mail_location = maildir:{run.folder}/mail
        passdb {{
          driver = static
          args = nopassword=y
        }}
        userdb {{
          driver = static
          args = uid=nobody gid=nogroup home={run.folder}/mail
        }}
        service submission-login {{
          inet_listener submission {{
            port = 25
          }}
        }}""")
    run.serve("chown -R nobody mail; dovecot -F -c dovecot.conf")


def nginx(run: Run) -> None:
    """A proxy with nothing behind it: it greets, negotiates and then refuses the login."""
    dice = run.dice
    extensions = ["IDLE", "NAMESPACE", "QUOTA", "ID", "CHILDREN", "UIDPLUS", "MOVE", "UNSELECT"]
    config = run.write("nginx.conf", f"""
        load_module /usr/lib/nginx/modules/ngx_mail_module.so;
        daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        mail {{
          auth_http 127.0.0.1:9; ssl_certificate chain.pem; ssl_certificate_key key.pem;
          imap_capabilities IMAP4rev1 {' '.join(dice.sample(extensions, dice.randint(0, 8)))};
          pop3_capabilities TOP USER UIDL {dice.maybe('PIPELINING')} {dice.maybe('RESP-CODES')};
          smtp_capabilities "SIZE {dice.size(10**6, 10**8)}" 8BITMIME {dice.maybe('DSN')};
          server {{ listen {run.endpoint}; protocol {PROTOCOLS[run.port]}; starttls on; }}
        }}""")
    run.serve(f"nginx -e stderr -p . -c {config}")
