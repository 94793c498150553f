"""Proxies and tunnels other than OpenVPN and WireGuard."""

from .commands import FILES, scenario, write

SHADOWSOCKS = "-s {address} -p 8388 -k secret -m chacha20-ietf-poly1305 -u"
FASTD = ("fastd --mode tap --method salsa2012+umac --method null --log-level warn "
         "--on-up 'ip link set $INTERFACE up' ")

SCENARIOS = [
    scenario(
        "dtls", 4433, "gnutls-serv -q --udp -p 4433 --x509certfile chain.pem --x509keyfile key.pem",
        ["echo {token} | gnutls-cli --udp --insecure -p 4433 {name} >/dev/null",
         "echo {token} | openssl s_client -dtls -connect {endpoint} >/dev/null"], runs=20),
    scenario(
        "socks", 1080, "busybox httpd -p 8080; microsocks -i {address}",
        [f"curl -s --socks{version} {{endpoint}} 127.0.0.1:8080/{{token}}"
         for version in ("5", "5-hostname")], runs=20),
    scenario("ike", 500, "/usr/lib/ipsec/charon",
             [f"ike-scan --sport={{source}} -r {{file}} -t 200 {options} {{address}}"
              for options in (
                 "", "--ikev2", "--ikev2 -g 14", "-A --id={domain}", "--trans=7/256,2,1,14",
                 "--vendor=$(echo {key} | md5sum | cut -c-32) --trans=5,2,1,2 --trans=7,2,1,5")],
             ipv6=False),
    scenario("l2tp", 1701, write("lns", "[lns default]", "hostname = {domain}")
             + "xl2tpd -D -c lns -p /run/pid -C /run/control",
             [write("lac", "[global]", "port = {source}", "[lac lab]", "lns = {address}",
                    "autodial = yes", "hostname = {word}")
              + "xl2tpd -D -c lac -p /run/pid{source} -C /run/control"],
             runs=8, visits=4, seconds=0.8, ipv6=False),
    scenario("shadowsocks", 8388,
             FILES + f"busybox httpd -p 8080 -h files; ss-server {SHADOWSOCKS}",
             [f"timeout 0.8 ss-local {SHADOWSOCKS} -l {{source}} & sleep 0.2; curl -s -o /dev/null "
              "--socks5 127.0.0.1:{source} 127.0.0.1:8080/{file}?{token}"], runs=8, visits=5),
    scenario("fastd", 10000, "fastd --generate-key --machine-readable | "
             "sed 's/.*/secret \"&\";/' >own; "
             + FASTD + "-c own --bind {endpoint} --on-verify true",
             [write("peer", 'key "$(fastd -c own --show-key --machine-readable)";',
                    "remote {endpoint};") + "fastd --generate-key --machine-readable | "
              "sed 's/.*/secret \"&\";/' >other; " + FASTD + "-c other --config-peer peer"],
             runs=8, visits=2, seconds=4),
]
