"""The Internet's older services: a line of text, and a page in answer."""

from .commands import FILES, inetd, scenario, write

BUILT_IN = write("conf", *(f"{service} {kind} root internal" for service in (
    "echo", "daytime", "time", "chargen") for kind in ("stream tcp4 nowait", "dgram udp4 wait"))
) + "inetutils-inetd -d --pidfile=/run/pid $PWD/conf"

SCENARIOS = [
    scenario(
        "telnet", 23, "socat TCP6-LISTEN:23,fork EXEC:'/usr/sbin/telnetd -E /usr/bin/cat',nofork",
        ["(sleep 0.5; echo {word}; sleep 0.3) | busybox telnet {name}",
         "(sleep 0.5; echo {word}) | curl -s -m 1 telnet://{name}"], runs=20),
    scenario("whois", 43, inetd("read name; for n in $(seq $(shuf -n1 -i 1-60)); do "
                                "echo {word} $n: $name {words}; done | cat"),
             [f"whois -h {{name}} {question} >/dev/null"
              for question in ("{domain}", "198.51.100.{count}", "AS{source}")], runs=10),
    scenario("finger", 79, "socat TCP6-LISTEN:79,fork EXEC:/usr/sbin/in.fingerd,nofork",
             [f"finger {who}@{{name}} >/dev/null"
              for who in ("", "nobody", "-l daemon", "{word}")], runs=6),
    scenario("gopher", 70, FILES + "cd files; touch {words}; "
             + inetd("gophernicus -h {name} -r $PWD -nr -ns -nm"),
             [f"curl -s -o /dev/null gopher://{{name}}/{path}"
              for path in ("", "9/{file}", "0/{key}")], runs=10),
    scenario("dict", 2628, write("conf", "global {{ listen_to {address} pid_file /run/pid }}",
                                 "access {{ allow * }}", "database devil {{",
                                 "data /usr/share/dictd/devil.dict.dz",
                                 "index /usr/share/dictd/devil.index }}")
             + "dictd -d nodetach -c $PWD/conf",
             [f"{question} >/dev/null" for question in (
                 "dict -h {name} {word}", "dict -h {name} -D", "dict -h {name} language",
                 "curl -s dict://{name}/m:{word}", "curl -s dict://{name}/d:machine")],
             runs=10, visits=6, ipv6=False),
    *(scenario(label, port, BUILT_IN,
               [f"echo {text} | socat -t 0.2 - {transport}:{{endpoint}} | head -c 9000 >/dev/null"
                for transport in ("UDP", "TCP")], runs=6, visits=6, ipv6=False)
      for label, port, text in (("echo", 7, "{token}"), ("daytime", 13, ""), ("time", 37, ""),
                                ("chargen", 19, ""))),
]
