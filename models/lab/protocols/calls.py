"""Telephones and media senders. A call is recorded once for its sip, and again for its rtp."""

from ..host import Host
from ..run import Run, ipv4_only, nobody, pairings
from ..scripts import ask

SIP_PORT = 5060
MEDIA_PORT = 20000


def kamailio(run: Run) -> None:
    challenge = run.dice.maybe('if (!is_present_hf("Authorization")) '
                               '{ www_challenge("$td", "1"); exit; }', 0.7)
    modules = " ".join(f'loadmodule "{name}.so"' for name in ("sl", "pv", "textops", "auth"))
    run.write("kamailio.cfg", f"""
        children=1 tcp_children=1 auto_aliases=no log_stderror=yes
        listen={run.server.literal}:{SIP_PORT}
        {modules}
        request_route {{
          if (is_method("ACK")) exit;
          append_to_reply("X-Session: {run.dice.token(4, 200)}\\r\\n");
          {challenge}
          if (is_method("INVITE")) {{
            sl_send_reply("100", "Trying"); sl_send_reply("486", "Busy Here"); exit;
          }}
          sl_send_reply("200", "OK");
        }}""")
    run.serve("kamailio -DD -m 8 -Y /run -f kamailio.cfg")


def sipp_answering(run: Run) -> None:
    run.server.serve(f"sipp -sn uas -aa -i {run.server.address} -p {SIP_PORT} -mp {MEDIA_PORT} "
                     "-rtp_echo -nostdin >/dev/null", SIP_PORT)


def _baresip(run: Run, host: Host, sip_port: int, media_port: int, account: str,
             *more: str) -> str:
    codecs = ["g711", "g722", "opus", "gsm", "g726"]
    run.dice.shuffle(codecs)
    run.write(f"{host.name}/config", "\n".join([
        "module_path /usr/lib/baresip/modules",
        *(f"module {name}.so" for name in (*codecs, "srtp", "ausine", "aufile", *more)),
        "module_app account.so", "module_app menu.so",
        f"net_interface {host.address}", f"sip_listen {host.literal}:{sip_port}",
        f"rtp_ports {media_port}-{media_port + 2}",
        "audio_source ausine,440", "ausrc_srate 48000", "ausrc_channels 2",
        "audio_player aufile,/dev/null", f"opus_bitrate {run.dice.size(12_000, 64_000)}"]))
    run.write(f"{host.name}/accounts", f"{account};ptime={run.dice.pick('20', '20', '30', '40')}")
    return f"baresip -f {host.name}"


def baresip_answering(run: Run) -> None:
    account = f"<sip:service@{run.server.literal}>;regint=0;answermode=auto;mediaenc=srtp"
    run.server.serve(_baresip(run, run.server, SIP_PORT, MEDIA_PORT, account), SIP_PORT)


def baresip(run: Run) -> None:
    dice = run.dice
    signalling = run.label == "sip"
    peer = f"{run.server.literal}{dice.maybe(';transport=tcp', 0.2 * signalling)}"
    account = (f"<sip:{dice.word()}@{peer}>;auth_pass=secret{dice.maybe(';mediaenc=srtp', 0.3)};"
               f"regint={600 if signalling and dice.chance(0.6) else 0}")
    phone = _baresip(run, run.client, dice.randint(6000, 9000), 2 * dice.randint(11000, 15000),
                     account)
    length = 5 if run.label == "rtp" else 2
    run.client.call(f"{phone} -t {length} -e '/dial sip:service@{peer}'", seconds=length + 1)


def baresip_webrtc(run: Run) -> None:
    account = (f"<sip:service@{run.server.literal}>;regint=0;answermode=auto;medianat=ice"
               f"{run.dice.maybe(';mediaenc=dtls_srtp', 0.6)}")
    run.paths.append(account.partition(";answermode=auto")[2])
    run.server.serve(_baresip(run, run.server, SIP_PORT, MEDIA_PORT, account, "ice", "dtls_srtp"),
                     SIP_PORT)


def baresip_ice(run: Run) -> None:
    """Checks both ways, at times DTLS, and then media, on one pair of ports."""
    dice = run.dice
    phone = _baresip(run, run.client, dice.randint(6000, 9000), 2 * dice.randint(11000, 15000),
                     f"<sip:{dice.word()}@{run.server.literal}>;regint=0{run.paths[0]}",
                     "ice", "dtls_srtp")
    run.client.call(f"{phone} -t 5 -e '/dial sip:service@{run.server.literal}'", seconds=6)


@ipv4_only
def twinkle(run: Run) -> None:
    dice = run.dice
    codecs = dice.sample(["g711a", "g711u", "gsm", "speex-nb", "g726-32"], 3)
    run.write(".twinkle/lab.cfg", f"""
        user_name={dice.word()}
        user_domain={run.server.address}
        register_at_startup={'yes' if run.label == 'sip' and dice.chance(0.5) else 'no'}
        codecs={','.join(codecs)},g711u
        sip_transport=udp""")
    run.write(".twinkle/twinkle.sys", f"""
        dev_ringtone=alsa:null
        dev_speaker=alsa:null
        dev_mic=alsa:null
        validate_audio_dev=no
        sip_port={dice.randint(6000, 9000)}
        rtp_port={2 * dice.randint(11000, 15000)}""")
    run.client.call("rm -f .twinkle/twinkle.lck; (sleep 0.3; echo call service; sleep 0.6; "
                    "echo bye; sleep 0.2; echo quit) | twinkle-console lab.cfg", seconds=3)


def sipp(run: Run) -> None:
    run.client.call(f"sipp -sn uac -i {run.client.address} -p {run.dice.randint(6000, 9000)} -m 1 "
                    f"-s {run.dice.word()} -nostdin {run.endpoint} >/dev/null", seconds=4)


@ipv4_only
def sipsak(run: Run) -> None:
    task = run.dice.pick("", "-U", f"-M -B '{run.dice.words(20)}'")
    run.client.call(f"sipsak {task} -a secret -H {run.client.name} -S -l "
                    f"{run.dice.randint(6000, 9000)} -s sip:{run.dice.word()}@{run.server.name}",
                    seconds=2)


def trunk(run: Run) -> None:
    """An exchange that probes, registers and calls for its many users from one port."""
    dice = run.dice

    def request(method: str) -> bytes:
        user = f"sip:{dice.word()}@{run.server.name}"
        body = dice.token(150, 600) if method in ("INVITE", "MESSAGE") else ""
        return "\r\n".join([
            f"{method} {user} SIP/2.0",
            f"Via: SIP/2.0/UDP {run.client.literal};rport;branch=z9hG4bK{dice.token(12, 12)}",
            f"From: <{user}>;tag={dice.token(8, 8)}", f"To: <{user}>", "Max-Forwards: 70",
            f"Call-ID: {dice.token(24, 24)}", f"CSeq: 1 {method}", f"User-Agent: {agent}",
            f"Content-Length: {len(body)}", "", body]).encode()

    agent, plans = dice.token(10, 150), []
    for _ in range(3):
        methods = dice.sample(["OPTIONS", "REGISTER", "INVITE", "MESSAGE"], dice.randint(1, 4))
        gap = dice.size(20, 400) / 1000
        plans.append([(dice.pause(gap), request(dice.choice(methods)))
                      for _ in range(min(120, int(15 / gap)))])
    ask(run, plans)


def ffmpeg(run: Run) -> None:
    dice = run.dice
    tone = f"anoisesrc=r=8000:n={dice.choice([80, 160, 160, 160, 240, 320])}:d=5"
    picture = f"testsrc2=d=4:s={dice.pick('176x144', '320x240')} -pix_fmt yuv420p"
    media = dice.pick(f"{tone} -c pcm_mulaw", f"{tone} -c pcm_alaw", f"{tone} -c g722 -ar 16000",
                      f"{tone} -c libopus -b:a {dice.size(8, 64)}k", f"{tone} -c libspeex",
                      f"{picture} -c libx264 -preset ultrafast -tune zerolatency")
    key = f"-srtp_out_suite AES_CM_128_HMAC_SHA1_80 -srtp_out_params {dice.token(40, 40)} s"
    run.client.call(f"ffmpeg -v error -re -f lavfi -i {media} -f rtp {dice.maybe(key, 0.3)}"
                    f"rtp://{run.endpoint}?pkt_size={dice.choice([1200, 1292])}")


def ffmpeg_other_codecs(run: Run) -> None:
    """The small frames of low-rate speech, and the large ones of music and cameras."""
    dice = run.dice
    tone = f"anoisesrc=r=8000:n={dice.choice([80, 160, 240])}:d=5"
    picture = f"testsrc2=d=4:s={dice.pick('176x144', '352x288')} -pix_fmt yuv420p"
    media = dice.pick(f"{tone} -c g726 -b:a {dice.pick('16k', '32k')}", f"{tone} -c g723_1",
                      f"{tone} -c libopus -b:a 8k -vbr off", f"{tone} -c aac -ar 48000",
                      f"{picture} -c libvpx -deadline realtime", f"{picture} -c mpeg4",
                      f"{picture} -c h263p")
    run.client.call(f"ffmpeg -v error -re -f lavfi -i {media} -max_delay 20000 -f rtp "
                    f"rtp://{run.endpoint}?pkt_size={dice.choice([1000, 1200, 1292])}")


def gstreamer(run: Run) -> None:
    dice = run.dice
    ptime = dice.choice([10, 20, 20, 20, 30]) * 10**6
    pace = f"min-ptime={ptime} max-ptime={ptime}"
    media = dice.pick(f"mulawenc ! rtppcmupay {pace}", f"alawenc ! rtppcmapay {pace}",
                      f"opusenc bitrate={dice.size(8000, 64000)} ! rtpopuspay",
                      "speexenc ! rtpspeexpay")
    run.client.call(f"GST_REGISTRY=../gstreamer gst-launch-1.0 -q audiotestsrc wave=pink-noise "
                    f"num-buffers=36 ! audio/x-raw,rate=8000,channels=1 ! {media} ! "
                    f"udpsink host={run.server.address} port={run.port}")


SCENARIOS = [
    *pairings("sip", SIP_PORT, [baresip, sipp, sipsak],
              [kamailio, sipp_answering, baresip_answering], visits=4, runs=8),
    *pairings("sip", SIP_PORT, [baresip, sipsak], [nobody], visits=2, runs=4),
    *pairings("rtp", MEDIA_PORT, [baresip], [baresip_answering, sipp_answering], visits=2, runs=12,
              least_packets=16),
    *pairings("rtp", MEDIA_PORT, [ffmpeg, gstreamer], [nobody], visits=3, runs=8),
    *pairings("rtp", MEDIA_PORT, [ffmpeg_other_codecs], [nobody], visits=3, runs=8),
    *pairings("sip", SIP_PORT, [twinkle], [kamailio, sipp_answering], visits=3, runs=6),
    *pairings("sip", SIP_PORT, [trunk], [kamailio], visits=1, runs=6),
    *pairings("rtp", MEDIA_PORT, [baresip_ice], [baresip_webrtc], visits=2, runs=12,
              least_packets=40),
    *pairings("rtcp", MEDIA_PORT + 1, [baresip], [baresip_answering], visits=3, runs=5),
]
