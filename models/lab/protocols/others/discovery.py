"""How hosts find addresses, names and services on their own link."""

from .commands import FILES, SINK, python, scenario, write

SAMBA = write(
    "smb.conf", "[global]", "netbios name = LAB", "workgroup = {word}", "server string = {words}",
    "map to guest = bad user", "server min protocol = NT1", "load printers = no",
    *(f"{kind} = /run" for kind in ("private dir", "lock directory", "state directory",
                                    "cache directory", "pid directory")),
    "ncalrpc dir = /run/rpc", "log file = /run/log", "[files]", "path = $PWD/files",
    "guest ok = yes") + "mkdir /run/samba; "
DHCLIENT = (write("dhclient.conf", 'send host-name "{word}";',
                  'send vendor-class-identifier "{key}";')
            + "dhclient -d -1 -cf dhclient.conf -sf /usr/bin/true -lf /dev/null --no-pid near")
DNSMASQ = "dnsmasq -d -C /dev/null -p 0 --no-ping --leasefile-ro --domain={domain} "
# The port of each service that nmap has a datagram for, but for those with a class.
PROBED = ("7 111 137 161 177 427 500 520 523 623 626 1434 1604 1645 1701 1812 1900 2049 2123 2152 "
          "2302 3283 3391 5351 5353 5632 5683 6481 7777 8767 9987 10001 10080 11211 17185 26000 "
          "27015 27444 27910 27960 34555 47808 64738")

SCENARIOS = [
    scenario(
        "mdns", 5353, write("conf", "[server]", "enable-dbus=no", "host-name=lab")
        + "avahi-daemon -f $PWD/conf --no-drop-root --no-chroot --no-rlimits",
        ["dig -p 5353 @{address} +timeout=1 +tries=1 +noedns lab.local ANY",
         "dig -p 5353 @224.0.0.251 +timeout=1 +tries=1 +noedns _{word}._tcp.local PTR",
         python("import time, zeroconf as z", "zc = z.Zeroconf(unicast=True)",
                "z.ServiceBrowser(zc, ['_{word}%d._tcp.local.' % n for n in range({count})],",
                "                 [lambda **_: 0])", "time.sleep({count} / 4)"),
         python("import zeroconf as z", "kind = '_{word}._tcp.local.'",
                "z.Zeroconf().register_service(z.ServiceInfo(kind, '{key}.' + kind, {source},",
                "    properties=dict(id='{token}'[:240]), parsed_addresses=['{client}']))")],
        visits=6, ipv6=False),
    scenario("llmnr", 5355, "llmnrd -6 -H lab",
             [f"llmnr-query -I near -c {{file}} -i 100 -t 100 -T {kind} {name}"
              for kind in ("A", "AAAA", "ANY") for name in ("lab", "{word}")], runs=8, ipv6=False),
    scenario(
        "ssdp", 1900, FILES + write("conf", "media_dir=$PWD/files", "db_dir=/run", "log_dir=/run",
                                    "network_interface=far", "friendly_name={words}")
        + "minidlnad -S -f conf -P /run/pid",
        [f"for n in $(seq {{file}}); do printf 'M-SEARCH * HTTP/1.1\\r\\nHOST: 239.255.255.250:1900"
         f"\\r\\nMAN: \"ssdp:discover\"\\r\\nMX: 1\\r\\nST: {target}\\r\\n{agent}\\r\\n'; "
         f"sleep 0.1; done | socat - UDP-DATAGRAM:{to}:1900 >/dev/null"
         for target in ("ssdp:all", "upnp:rootdevice", "urn:{word}-org:service:{word}:1")
         for agent in ("", "USER-AGENT: {words}\\r\\n") for to in ("239.255.255.250", "{address}")],
        ipv6=False),
    scenario("netbios", 137, SAMBA + "nmbd -F --no-process-group -s smb.conf",
             [f"nmblookup -s smb.conf {question}" for question in (
                 "-U {address} LAB", "-A {address}", "-U {address} {word}", "{word}", "LAB",
                 "-S -U {address} LAB")], seconds=1.5, ipv6=False),
    scenario("netbios-datagram", 138, SAMBA + "nmbd -F --no-process-group -s smb.conf",
             ["sleep {count}"], runs=6, visits=1, seconds=7, ipv6=False),
    scenario("dhcp", 67, DNSMASQ + "--dhcp-range=192.0.2.251,192.0.2.254",
             [DHCLIENT, "busybox udhcpc -i near -fnq -s /usr/bin/true -x hostname:{word} -V {key}",
              "busybox udhcpc -i near -fnqB -s /usr/bin/true"], visits=1, seconds=1, ipv6=False),
    scenario("dhcpv6", 547, SINK,
             [f"ip address add fe80::{{size}}/64 dev near nodad; dhclient -6 {mode} -d -1 "
              "-cf /dev/null -sf /usr/bin/true -lf /dev/null --no-pid near" for mode in
              ("", "-S", "-P", "-N -P")], runs=8, visits=1, seconds=5),
    scenario("nat-pmp", 5351, SINK,
             ["timeout 0.{count}5 natpmpc -g {address} -a {source} {source} udp"], runs=4,
             ipv6=False),
    scenario("traceroute", 33434, SINK,
             ["traceroute -n -U -p {port} -m 2 -q 1 -w 0.2 {name} " + size
              for size in ("", "{size}")], runs=4, visits=4),
    scenario("nmap", 40125, SINK,
             ["nmap -{v} -n -Pn -sU --send-ip -g {port} --max-retries $(({file} - 1)) "
              "--max-rtt-timeout 200ms --min-rate 200 "
              f"-p $(shuf -en12 {PROBED} | paste -sd,) {{address}}"], visits=1, seconds=8),
    scenario("ws-discovery", 3702, "wsdd -i far -4 -t -n {word}",
             ["wsdd -i near -4 -t -D -n {word} -U $(cat /proc/sys/kernel/random/uuid)"],
             runs=8, visits=1, seconds=5, ipv6=False),
]
