"""Logs, metrics, flow export and the state of machines."""

from .commands import SINK, inetd, python, scenario, write

SCENARIOS = [
    scenario(
        "snmp", 161, "printf 'rocommunity lab\\nrocommunity6 lab\\n' >conf; "
        "MIBS= snmpd -f -C -c conf -I system_mib,vacm_conf {udp}:{endpoint}",
        [f"MIBS= {tool} -v2c -c lab {{udp}}:{{endpoint}} 1.3.6.1.2.1.1{leaf}" for tool, leaf in (
         ("snmpget", ".{count}.0"), ("snmpwalk", ""), ("snmpbulkwalk", ""))]
        + ["MIBS= snmpget -v3 -u {word} {udp}:{endpoint} 1.3.6.1.2.1.1.1.0"], runs=20),
    scenario(
        "syslog", 514, "socat -u UDP6-RECV:514 /dev/null & socat -u TCP6-LISTEN:514,fork /dev/null",
        [f"seq {{count}} | awk '{{{{print substr(\"{{token}}\", 1, rand() * 200)}}}}' | "
         f"logger -n {{name}} -P 514 -t {{word}} {option}"
         for option in ("-d", "-d --rfc3164", "-T")], runs=20),
    scenario(
        "iperf", 5201, "iperf3 -s",
        ["iperf3 -c {name} -n 20k", "iperf3 -c {name} -R -b 200k -t 1 -l {size}",
         "iperf3 -c {name} -u -k 10 -l 1{count}00"], runs=20),
    scenario("snmp-trap", 162, "echo disableAuthorization yes >conf; "
             "MIBS= snmptrapd -f -C -c conf {udp}:{endpoint}",
             [f"MIBS= {tool} -v2c -c {{word}} {{udp}}:{{endpoint}} '' 1.3.6.1.4.1.{{source}}.1 "
              f"1.3.6.1.2.1.1.5.0 s '{text}'" for tool in ("snmptrap", "snmpinform")
              for text in ("{words}", "{token}")]),
    scenario("netflow", 2055, SINK,
             ["for n in $(seq {count}{file}); do echo | socat -u - UDP:{literal}:9; done; "
              f"cp capture.pcap seen; softflowd -d -r seen -v {version} -n {{endpoint}} "
              "-c /run/control -p /run/pid >/dev/null" for version in (5, 9, 10)],
             runs=10, visits=4),
    scenario("collectd", 25826, SINK,
             [write("conf", 'Hostname "{domain}"', "FQDNLookup false", 'BaseDir "/run"',
                    "Interval 0.{file}",
                    *(f"LoadPlugin {name}" for name in ("network", "load", plugin)),
                    "<Plugin network>", 'Server "{address}"', "</Plugin>")
              + "timeout 1.{count} collectd -f -C conf" for plugin in ("cpu", "memory", "uptime")],
             runs=8, visits=4),
    scenario("statsd", 8125, SINK,
             [python("import statsd", "for n in range(1, 3):",
                     " s = statsd.StatsClient('{address}', prefix='{domain}' * n, ipv6={v} == 6)",
                     " for m in range({count} ** 2 // 3 + 1): s.gauge('{word}' * m, {size} * m)")],
             runs=8, visits=4),
    scenario("zabbix", 10050, write("conf", "Server={client}", "LogType=console", "AllowRoot=1",
                                    "PidFile=/run/pid", "StartAgents=1")
             + "zabbix_agentd -f -c conf",
             [f"zabbix_sender -z {{address}} -p {{port}} -s {{domain}} -k {{word}} -o {value}"
              for value in ("{size}", "{token}")]
             + [f"printf 'ZBXD\\1\\{len(item):o}\\0\\0\\0\\0\\0\\0\\0{item}' | "
                "socat - TCP:{endpoint} >/dev/null" for item in (
                 "agent.ping", "system.uname", "vfs.fs.size[/,free]", "net.if.discovery")]),
    scenario("nrpe", 5666, write("conf", "allowed_hosts={client}", "nrpe_user=nobody",
                                 "nrpe_group=nogroup", "pid_file=/run/pid",
                                 "command[check]=/usr/bin/echo {words}") + "nrpe -n -f -c conf",
             [f"/usr/lib/nagios/plugins/check_nrpe -n -H {{address}} {options}"
              for options in ("", "-c check", "-2 -c check", "-c {word}")], runs=6, visits=6),
    scenario("graphite", 2003, inetd("cat >/dev/null"),
             [write("conf", 'Hostname "{domain}"', "FQDNLookup false", 'BaseDir "/run"',
                    "Interval 0.{file}",
                    *(f"LoadPlugin {name}" for name in ("write_graphite", "load", "memory")),
                    "<Plugin write_graphite>", '<Node "lab">', 'Host "{address}"', "</Node>",
                    "</Plugin>") + "timeout 0.{count}9 collectd -f -C conf"], runs=6, visits=4),
    scenario("chronyc", 323, "chronyd -d -x -u root 'cmdallow all' 'bindcmdaddress {address}' "
             "'pidfile /run/pid' 'local stratum 3' 'port 0'",
             [f"chronyc -n -h {{address}} {report}" for report in (
                 "tracking", "sources", "activity", "smoothing",
                 "-m tracking sourcestats rtcdata")],
             runs=8, visits=6),
    scenario("nut", 3493,
             "cd /run; " + write("upsd.conf", "LISTEN {address}") + "touch upsd.users; "
             + write("ups.conf", "[lab]", "driver = dummy-ups", "port = lab", 'desc = "{words}"')
             + "NUT_CONFPATH=/run NUT_STATEPATH=/run /lib/nut/upsd -F -u root",
             ["upsc -L {name}", "upsc lab@{name}", "upsc {word}@{name} battery.charge"],
             runs=6, visits=5),
]
