"""Protocols that the shipped model has no class for. It learns to leave them unknown.

Each is one server command and a choice of client commands, with these fields filled in afresh.
"""

from ..run import Run, Scenario

SLOW_TO_START = {"postgresql", "ftp-data"}
FILES = "mkdir files; for n in 1 2 3; do head -c {size}$n /dev/urandom >files/$n; done; "

# label, port, server, clients
PROTOCOLS = [
    ("redis", 6379, "redis-server --protected-mode no --save ''",
     [f"redis-cli -h {{name}} -r {{count}} {command} >/dev/null"
      for command in ("PING", "INFO", "GET {word}", "SET a {token}", "GET a")]),
    ("memcached", 11211, "memcached -u root -t 1",
     ["(echo stats; sleep 0.2; echo get {word}; sleep 0.2) | socat - TCP:{endpoint} >/dev/null",
      "(echo version; sleep 0.2; echo get {word}) | socat - TCP:{endpoint}"]),
    ("mqtt", 1883, "printf 'listener 1883\\nallow_anonymous true\\n' >conf; mosquitto -c conf",
     ["mosquitto_pub -h {name} -i {word} -t {word}/{word} -m {token} -q 1 --repeat {count} -r",
      "mosquitto_pub -h {name} -u {word} -P {token} -V 5 -t {word} -m {word} -q 2",
      "mosquitto_sub -h {name} -t '#' -W 1", "curl -s -d {token} mqtt://{name}/{word}"]),
    ("snmp", 161, "printf 'rocommunity lab\\nrocommunity6 lab\\n' >conf; "
     "MIBS= snmpd -f -C -c conf -I system_mib,vacm_conf {udp}:{endpoint}",
     [f"MIBS= {tool} -v2c -c lab {{udp}}:{{endpoint}} 1.3.6.1.2.1.1{leaf}" for tool, leaf in (
         ("snmpget", ".{count}.0"), ("snmpwalk", ""), ("snmpbulkwalk", ""))]
     + ["MIBS= snmpget -v3 -u {word} {udp}:{endpoint} 1.3.6.1.2.1.1.1.0"]),
    ("iperf", 5201, "iperf3 -s",
     ["iperf3 -c {name} -n 20k", "iperf3 -c {name} -R -b 200k -t 1 -l {size}",
      "iperf3 -c {name} -u -k 10 -l 1{count}00"]),
    ("rsync", 873, FILES + "printf '[files]\\npath=%s/files\\n' $PWD >conf; "
     "rsync --daemon --no-detach --config conf",
     ["rsync {name}::", "rsync -r {name}::files {word}"]),
    ("ftp", 21, FILES + "python3 -m pyftpdlib -i {address} -p 21 -d files -u lab -P secret",
     ["curl -s -u lab:secret ftp://{name}/", "curl -s --ssl -u {word}:{word} ftp://{name}/1",
      "wget -q ftp://lab:secret@{name}/1", "busybox ftpget -u lab -p secret {name} 2"]),
    ("ftp-data", 2020, FILES + "python3 -m pyftpdlib -i {address} -p 21 -d files -w -r 2020-2020 & "
     "socat -u UDP-RECV:2020 /dev/null",
     ["sleep 1; curl -s -o /dev/null ftp://{name}/{file}",
      "sleep 1; curl -s -T files/{file} ftp://{name}/{word}"]),
    ("git", 9418, "git init -q repo; git -C repo -c user.name=lab -c user.email=lab@lab.test "
     "commit -q --allow-empty -m {token}; git daemon --export-all --base-path=.",
     ["git ls-remote git://{name}/repo", "git clone -q git://{name}/repo {word}{size}",
      "git -c protocol.version=0 ls-remote git://{name}/repo"]),
    ("irc", 6667, "printf '[Global]\\nName=irc.lab.test\\nInfo=lab\\n[Options]\\nDNS=no\\n"
     "Ident=no\\nPAM=no\\n' >conf; ngircd -n -f $PWD/conf",
     ["(echo NICK n{size}; sleep 0.1; echo USER {word} 0 0 :{word}; sleep 1.2; echo JOIN '#{word}';"
      " sleep 1) | socat - TCP:{endpoint},crlf >/dev/null"]),
    ("coap", 5683, "coap-server-notls -d 9",
     ["coap-client-notls coap://{endpoint}/time", "coap-client-notls coap://{endpoint}/",
      "coap-client-notls -m put -e {token} coap://{endpoint}/{word}",
      "coap-client-notls -b 64 coap://{endpoint}/.well-known/core",
      "coap-client-notls coap+tcp://{endpoint}/time"]),
    ("dtls", 4433, "gnutls-serv -q --udp -p 4433 --x509certfile chain.pem --x509keyfile key.pem",
     ["echo {token} | gnutls-cli --udp --insecure -p 4433 {name} >/dev/null",
      "echo {token} | openssl s_client -dtls -connect {endpoint} >/dev/null"]),
    ("syslog", 514, "socat -u UDP6-RECV:514 /dev/null & socat -u TCP6-LISTEN:514,fork /dev/null",
     [f"seq {{count}} | awk '{{{{print substr(\"{{token}}\", 1, rand() * 200)}}}}' | "
      f"logger -n {{name}} -P 514 -t {{word}} {option}"
      for option in ("-d", "-d --rfc3164", "-T")]),
    ("tftp", 69, FILES + "dnsmasq -d -C /dev/null -p 0 --enable-tftp --tftp-single-port "
     "--tftp-root=$PWD/files",
     ["curl -s -o /dev/null tftp://{name}/{file}", "busybox tftp -g -r {file} {name}"]),
    ("socks", 1080, "busybox httpd -p 8080; microsocks -i {address}",
     [f"curl -s --socks{version} {{endpoint}} 127.0.0.1:8080/{{token}}"
      for version in ("5", "5-hostname")]),
    ("telnet", 23, "socat TCP6-LISTEN:23,fork EXEC:'/usr/sbin/telnetd -E /usr/bin/cat',nofork",
     ["(sleep 0.5; echo {word}; sleep 0.3) | busybox telnet {name}",
      "(sleep 0.5; echo {word}) | curl -s -m 1 telnet://{name}"]),
    ("postgresql", 5432, "mkdir -m 700 db; chown nobody db; as='setpriv --reuid nobody'; "
     "PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; $as initdb -N -U lab db >/dev/null; "
     "echo host all all all $(shuf -en1 trust scram-sha-256) >db/pg_hba.conf; "
     "$as postgres -D db -h {address} -k ''",
     [f"PGSSLMODE={mode} PGPASSWORD=x psql -h {{name}} -U lab postgres -c \"select '{{token}}'\""
      for mode in ("disable", "prefer")]),
]


def _fill(command: str, run: Run) -> str:
    dice = run.dice
    return command.format(
        name=run.server.name, address=run.server.address, endpoint=run.endpoint,
        udp="udp6" if run.link.ipv6 else "udp", word=dice.word(), token=dice.token(2, 900),
        size=dice.size(20, 1200), count=dice.randint(1, 6), file=dice.randint(1, 3))


def _scenario(label: str, port: int, serve: str, visit: list[str]) -> Scenario:
    def server(run: Run) -> None:
        run.serve(_fill(serve, run))

    def client(run: Run) -> None:
        run.client.call(_fill(run.dice.choice(visit), run), seconds=4)

    return Scenario(label, port, client, server, visits=8, runs=8 if label in SLOW_TO_START else 20)


SCENARIOS = [_scenario(*protocol) for protocol in PROTOCOLS]
