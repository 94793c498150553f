"""Video that is not bare RTP, and the queries of games."""

from .commands import SINK, python, scenario, write

CLIP = ("ffmpeg -v error -f lavfi -i testsrc2=d=1:s=160x120 -c flv -b:v {size}k clip.flv; ")
FFMPEG = "ffmpeg -v error -nostdin -re -i clip.flv "

SCENARIOS = [
    scenario("rtsp", 8554, "GST_REGISTRY=../gstreamer " + python(
        "import gi", "gi.require_version('GstRtspServer', '1.0')",
        "from gi.repository import GLib, Gst, GstRtspServer as rtsp", "Gst.init()",
        "server, media = rtsp.RTSPServer(), rtsp.RTSPMediaFactory()",
        "media.set_launch('( audiotestsrc ! mulawenc ! rtppcmupay name=pay0 )')",
        "server.get_mount_points().add_factory('/live', media)",
        "server.attach(), GLib.MainLoop().run()"),
        [f"ffmpeg -v error -nostdin -user_agent '{{words}}' -rtsp_transport {transport} "
         f"-i rtsp://{{endpoint}}/{path} -t 0.1 -f null -" for transport, path in (
             ("tcp", "live"), ("udp", "live?{key}"))] + ["curl -s rtsp://{endpoint}/{word}"],
        runs=10, visits=4, seconds=2, ipv6=False),
    scenario("rtmp", 1935, CLIP + write(
        "conf", "load_module /usr/lib/nginx/modules/ngx_rtmp_module.so; daemon off;",
        "master_process off; pid nginx.pid; error_log stderr; events {{}}",
        "rtmp {{ access_log off; server {{ listen {endpoint};",
        "application live {{ live on; }} }} }}")
        + "nginx -e stderr -p . -c $PWD/conf",
        [FFMPEG + "-c copy -f flv rtmp://{name}/live/{key}",
         "curl -s -m 1 rtmp://{name}/live/{key}"], runs=8, visits=4),
    scenario("srt", 9000, "srt-live-transmit -q srt://:9000 udp://127.0.0.1:9009",
             ["(sleep 0.4; head -c {size}0 /dev/urandom; sleep 0.3) | timeout 1 "
              "srt-live-transmit -q file://con 'srt://{endpoint}?streamid={key}'"],
             runs=8, visits=3, ipv6=False),
    scenario("mpegts", 1234, CLIP + SINK,
             [FFMPEG + f"-t 0.4 -f mpegts udp://{{endpoint}}{size}"
              for size in ("", "?pkt_size=1316", "?pkt_size=188")], runs=6, visits=3),
    scenario("game-query", 27015, SINK,
             [f"quakestat -retry {{file}} -interval 0.1 -{game} {{endpoint}}" for game in (
                 "a2s", "q3s", "q2s", "qws", "gs2", "gs3", "ut2004s", "dm3s", "gps", "mumble")],
             runs=10, ipv6=False),
]
