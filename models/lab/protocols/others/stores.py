"""Databases and caches."""

from .commands import inetd, scenario

SCENARIOS = [
    scenario(
        "redis", 6379, "redis-server --protected-mode no --save ''",
        [f"redis-cli -h {{name}} -r {{count}} {command} >/dev/null"
         for command in ("PING", "INFO", "GET {word}", "SET a {token}", "GET a")], runs=20),
    scenario(
        "memcached", 11211, "memcached -u root -t 1",
        ["(echo stats; sleep 0.2; echo get {word}; sleep 0.2) | socat - TCP:{endpoint} >/dev/null",
         "(echo version; sleep 0.2; echo get {word}) | socat - TCP:{endpoint}"], runs=20),
    scenario(
        "postgresql", 5432, "mkdir -m 700 db; chown nobody db; as='setpriv --reuid nobody'; "
        "PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; $as initdb -N -U lab db >/dev/null; "
        "echo host all all all $(shuf -en1 trust scram-sha-256) >db/pg_hba.conf; "
        "$as postgres -D db -h {address} -k ''",
        [f"PGSSLMODE={mode} PGPASSWORD=x psql -h {{name}} -U lab postgres -c \"select '{{token}}'\""
         for mode in ("disable", "prefer")], runs=8),
    scenario("memcached-udp", 11211, "memcached -u root -t 1 -U 11211",
             [f"printf '\\0\\1\\0\\0\\0\\1\\0\\0{request}\\r\\n' | socat -t 0.2 - UDP:{{endpoint}} "
              ">/dev/null" for request in ("stats", "version", "get {key}", "stats settings",
                                           "set {key} 0 0 2\\r\\nok")], runs=10),
    scenario("memcached-binary", 11211, "memcached -u root -t 1",
             [f"echo {{token}} >{{word}}.item; {tool} --binary --servers={{name}} {item} >/dev/null"
              for tool, item in (("memccp", "*.item"), ("memccat", "{word}.item"),
                                 ("memcstat", ""), ("memcrm", "{key}"))], runs=8, ipv6=False),
    scenario("mysql", 3306, "mkdir db; mariadbd --no-defaults --user=root --datadir=$PWD/db "
             "--socket=/run/socket --skip-grant-tables --skip-innodb --skip-name-resolve "
             "--default-storage-engine=MyISAM --version=10.{count}.{size}-{word}",
             [f"mariadb --no-defaults -h {{name}} -u {{word}} {options} >/dev/null" for options in (
                 "-e \"select '{token}'\"", "-p{key} -e 'show status'", "-p{key} {word}",
                 "-C -e 'show databases'")], visits=6),
    scenario("tds", 1433, inetd("timeout 0.2 cat >/dev/null"),
             [f"TDSVER={version} tsql -H {{name}} -p 1433 -U {{word}} -P {{key}}"
              for version in ("5.0", "7.0", "7.4")], runs=4, visits=4),
]
