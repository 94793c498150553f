"""Files, disks, print jobs and source code."""

from .commands import FILES, inetd, scenario, write
from .discovery import SAMBA

SCENARIOS = [
    scenario(
        "rsync", 873, FILES + "printf '[files]\\npath=%s/files\\n' $PWD >conf; "
        "rsync --daemon --no-detach --config conf",
        ["rsync {name}::", "rsync -r {name}::files {word}"], runs=20),
    scenario(
        "ftp", 21, FILES + "python3 -m pyftpdlib -i {address} -p 21 -d files -u lab -P secret",
        ["curl -s -u lab:secret ftp://{name}/", "curl -s --ssl -u {word}:{word} ftp://{name}/1",
         "wget -q ftp://lab:secret@{name}/1", "busybox ftpget -u lab -p secret {name} 2"], runs=20),
    scenario(
        "ftp-data", 2020,
        FILES + "python3 -m pyftpdlib -i {address} -p 21 -d files -w -r 2020-2020 & "
        "socat -u UDP-RECV:2020 /dev/null",
        ["sleep 1; curl -s -o /dev/null ftp://{name}/{file}",
         "sleep 1; curl -s -T files/{file} ftp://{name}/{word}"], runs=8),
    scenario(
        "git", 9418, "git init -q repo; git -C repo -c user.name=lab -c user.email=lab@lab.test "
        "commit -q --allow-empty -m {token}; git daemon --export-all --base-path=.",
        ["git ls-remote git://{name}/repo", "git clone -q git://{name}/repo {word}{size}",
         "git -c protocol.version=0 ls-remote git://{name}/repo"], runs=20),
    scenario(
        "tftp", 69, FILES + "dnsmasq -d -C /dev/null -p 0 --enable-tftp --tftp-single-port "
        "--tftp-root=$PWD/files",
        ["curl -s -o /dev/null tftp://{name}/{file}", "busybox tftp -g -r {file} {name}"], runs=20),
    scenario(
        "smb", 445, FILES + SAMBA + "smbd -F --no-process-group -s smb.conf",
        [f"smbclient -s smb.conf {version} {task} >/dev/null"
         for version in ("", "-m SMB2", "-m NT1 --option='client min protocol=NT1'")
         for task in ("-N //{name}/files -c 'ls; get {file}'", "-U {word}%{key} //{name}/{word}")],
        visits=6),
    scenario(
        "dcerpc", 135, SAMBA + "echo '[global]\nrpc start on demand helpers = no' >>smb.conf; "
        "/usr/libexec/samba/samba-dcerpcd -F --no-process-group --libexec-rpcds -s $PWD/smb.conf",
        [f"rpcclient -s smb.conf -N -U '' 'ncacn_ip_tcp:{{address}}[135]' -c {call} >/dev/null"
         for call in ("epmlookup", "epmmap", "'epmmap lsarpc ncacn_ip_tcp'")],
        runs=8, visits=6, ipv6=False),
    scenario("portmap", 111, "mkdir /run/rpcbind; rpcbind -f",
             [f"rpcinfo {question}" for question in (
                 "-p {name}", "-s {name}", "-m {name}", "-T udp {name} 100000 4",
                 "-T udp {name} 10000{count}", "-T tcp {name} 100000")], visits=6, ipv6=False),
    scenario(
        "nfs", 2049, write(
            "conf", "NFS_CORE_PARAM {{ Protocols = 4;", "Enable_NLM = false;",
            "Enable_RQUOTA = false; }}",
            "NFSv4 {{ Graceless = true; RecoveryRoot = /run; }}",
            "EXPORT {{ Export_Id = 1; Path = /lab; Pseudo = /lab; Access_Type = RW;",
            "Squash = None; FSAL {{ Name = MEM; }} }}")
        + "ganesha.nfsd -F -f $PWD/conf -L STDERR -p /run/pid",
        ["nfs-ls 'nfs://{address}/lab?version=4'", "nfs-cat 'nfs://{address}/lab/{key}?version=4'",
         "rpcinfo -a {address}.8.1 -T tcp 100003 4", "rpcinfo -a {address}.8.1 -T udp 100003 4"],
        runs=8, ipv6=False),
    scenario("svn", 3690, "svnadmin create repo; echo '[general]\nanon-access = write' "
             ">repo/conf/svnserve.conf; svnserve -d --foreground -r . --listen-host {address}",
             [f"svn {task}" for task in (
                 "info svn://{name}/repo", "log svn://{name}/repo", "ls svn://{name}/{word}",
                 "mkdir -m '{words}' svn://{name}/repo/{key}")], runs=8, ipv6=False),
    scenario("iscsi", 3260, "mkdir /run/tgtd; (sleep 0.3; tgtadm --lld iscsi --op new --mode target"
             " --tid 1 -T iqn.2020-01.{domain}; tgtadm --lld iscsi --op bind --mode target "
             "--tid 1 -I ALL) & tgtd -f",
             ["sleep 0.2; iscsi-ls -s -i iqn.2020-01.{domain} iscsi://{endpoint}",
              "iscsi-inq iscsi://{endpoint}/iqn.2020-01.{domain}/0"], runs=8, visits=5),
    scenario("lpd", 515, inetd("head -c 5 /dev/zero; cat >/dev/null"),
             ["echo {token} | rlpr -N -H {name} -P {word} -J {key}",
              "timeout 0.5 rlpq -N -H {name} -P {word}"], runs=6, visits=6, ipv6=False),
    scenario("dicom", 11112, "storescp --ignore 11112",
             ["echoscu -aet {word} --repeat {file} {address} {port}",
              "echoscu -pts {count} -ppc {count} {address} {port}",
              "findscu -P -k PatientName={word} {address} {port}"], runs=8, visits=6, ipv6=False),
]
