"""Directories, authentication, and remote terminals and screens."""

from .commands import SINK, converse, inetd, python, scenario, write

KERBEROS = "export KRB5_CONFIG=krb5.conf KRB5_KDC_PROFILE=krb5.conf KRB5CCNAME=/run/tickets; "
PEOPLE = [f"dn: cn={name},dc=lab\nobjectClass: person\ncn: {name}\nsn: {{word}}\n"
          f"userPassword: secret\ndescription: {{token}}\n" for name in ("a1", "a2", "a3")]

SCENARIOS = [
    scenario(
        "radius", 1812, "cd /run; chmod 755 .; " + write(
            "radiusd.conf", "libdir = /usr/lib/freeradius", "security {{", "reject_delay = 0", "}}",
            "client lab {{", "ipaddr = {client}", "secret = secret", "}}", "modules {{", "}}",
            "server default {{", "listen {{", "type = auth", "ipaddr = {address}", "port = 1812",
            "}}", "authorize {{", "if (&User-Name =~ /a/) {{", "update control {{",
            "&Auth-Type := Accept", "}}", "update reply {{", '&Reply-Message := "{words}"',
            "&Session-Timeout := {size}", "}}", "}}", "}}", "}}") + "freeradius -f -l stdout -d .",
        [f"echo 'User-Name={{word}},User-Password={{key}}{more}' | radclient -{{v}} -c {repeats} "
         "-t 0.5 {endpoint} auth secret" for repeats in ("1", "1", "{count}") for more in (
             "", ",NAS-Identifier={domain},NAS-Port={size},Message-Authenticator=0",
             ',Calling-Station-Id={key},Called-Station-Id={key},Connect-Info="{words}"')]),
    scenario(
        "kerberos", 88, KERBEROS + write(
            "krb5.conf", "[libdefaults]", "default_realm = LAB.TEST", "dns_lookup_kdc = false",
            "udp_preference_limit = $(shuf -en1 1 1465)", "[realms]", "LAB.TEST = {{",
            "kdc = {name}", "database_name = $PWD/db", "key_stash_file = $PWD/stash", "}}")
        + "kdb5_util create -s -P {key}; for who in '+requires_preauth a1' a2 a3 host/{name}; do "
        "kadmin.local addprinc -pw secret $who; done; krb5kdc -n",
        [KERBEROS + command for command in (
            "echo secret | kinit a{file}", "echo {key} | kinit {word}", "echo {key} | kinit a1",
            "echo secret | kinit a{file}; kvno host/{name} {word}/{domain}")], visits=6),
    scenario(
        "ldap", 389, write(
            "conf", "include /etc/ldap/schema/core.schema", "modulepath /usr/lib/ldap",
            "moduleload back_mdb", "database mdb", "suffix dc=lab", "directory .")
        + write("ldif", "dn: dc=lab\nobjectClass: dcObject\nobjectClass: organization\no: lab\n",
                *PEOPLE) + "slapadd -q -f conf -l ldif; slapd -d 0 -f conf",
        [f"{tool} -x -H ldap://{{name}} {rest} >/dev/null" for tool, rest in (
            ("ldapsearch", "-b dc=lab"), ("ldapsearch", "-b '' -s base +"),
            ("ldapsearch", "-D cn=a1,dc=lab -w secret -b dc=lab '(|(cn=a{file})(sn={key}))'"),
            ("ldapwhoami", "-D cn=a2,dc=lab -w secret"), ("ldapwhoami", "-D cn={word} -w {key}"))]),
    scenario("ipmi", 623, SINK,
             [f"ipmitool -I {kind} -H {{name}} -U {{word}} -P {{word}} -N 1 -R {{file}} mc info"
              for kind in ("lan", "lanplus")], runs=6, visits=4, seconds=2.5),
    scenario("vnc", 5900, "Xtigervnc :7 -nolock -rfbport 5900 -SecurityTypes None "
             "-geometry {size}x64 -desktop '{words}' -nolisten unix -UseBlacklist=0",
             ["vncsnapshot -quiet -encodings raw {address}::5900 shot.jpg",
              "vncsnapshot -quiet {address}::5900 shot.jpg", converse("RFB 003.008")],
             runs=8, visits=6, ipv6=False),
    scenario("x11", 6007, "Xtigervnc :7 -nolock -rfbport -1 -geometry 64x64 -ac -listen tcp "
             "-nolisten unix -noreset",
             [f"DISPLAY={{name}}:7 {tool} >/dev/null" for tool in (
                 "xdpyinfo", "xprop -root", "xwininfo -root -tree", "xlsatoms -range 1-{count}")],
             runs=8, visits=6),
    scenario("rdp", 3389, "mkdir /run/xrdp; mount -t tmpfs tmpfs /var/log; xrdp -n",
             ["nmap -{v} -n -Pn -sT -p 3389 --script rdp-enum-encryption {address}"],
             runs=6, visits=1, seconds=8),
    scenario("mosh", 60001, "mosh-server new -i {address} -p {port} -- sh -c "
             "'while echo {words}; do sleep 0.{count}; done' | awk '/CONNECT/ {{print $4}}' >key",
             [python("import os, pty", "os.environ['MOSH_KEY'] = open('key').read().strip()",
                     "os.environ['TERM'] = 'xterm'",
                     "pty.spawn(['sh', '-c', 'stty rows 24 cols 80; mosh-client {address} {port}'])"
                     )], visits=1, seconds=2.5),
    scenario("ident", 113, inetd("read ports; echo $ports : USERID : UNIX : {word}"),
             [converse("{source}, {size}")], runs=4, visits=4),
]
