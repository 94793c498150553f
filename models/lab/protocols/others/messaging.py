"""Brokers, job queues, chat and the control of devices."""

from .commands import converse, python, scenario, write

RABBITMQ = (write("rabbit.conf", "loopback_users = none") + write("plugins", "[rabbitmq_stomp].")
            + "RABBITMQ_CONFIG_FILE=$PWD/rabbit.conf RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins "
            "RABBITMQ_MNESIA_BASE=/run RABBITMQ_LOG_BASE=/run RABBITMQ_NODENAME=lab@localhost "
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1' /usr/lib/rabbitmq/bin/rabbitmq-server")

SCENARIOS = [
    scenario(
        "mqtt", 1883, "printf 'listener 1883\\nallow_anonymous true\\n' >conf; mosquitto -c conf",
        ["mosquitto_pub -h {name} -i {word} -t {word}/{word} -m {token} -q 1 --repeat {count} -r",
         "mosquitto_pub -h {name} -u {word} -P {token} -V 5 -t {word} -m {word} -q 2",
         "mosquitto_sub -h {name} -t '#' -W 1", "curl -s -d {token} mqtt://{name}/{word}"],
        runs=20),
    scenario(
        "coap", 5683, "coap-server-notls -d 9",
        ["coap-client-notls coap://{endpoint}/time", "coap-client-notls coap://{endpoint}/",
         "coap-client-notls -m put -e {token} coap://{endpoint}/{word}",
         "coap-client-notls -b 64 coap://{endpoint}/.well-known/core",
         "coap-client-notls coap+tcp://{endpoint}/time"], runs=20),
    scenario(
        "irc", 6667, "printf '[Global]\\nName=irc.lab.test\\nInfo=lab\\n[Options]\\nDNS=no\\n"
        "Ident=no\\nPAM=no\\n' >conf; ngircd -n -f $PWD/conf",
        ["(echo NICK n{size}; sleep 0.1; echo USER {word} 0 0 :{word}; sleep 1.2;"
         " echo JOIN '#{word}'; sleep 1) | socat - TCP:{endpoint},crlf >/dev/null"], runs=20),
    scenario("nats", 4222, "nats-server -n {key}",
             [converse('CONNECT {{"name":"{key}","verbose":true}}', *lines) for lines in (
                 ["PING"], ["SUB {word} 1", "PUB {word} 2", "ok"], ["SUB {domain} 1", "PING"])],
             runs=8, visits=6),
    scenario("zeromq", 5555,
             python("import zmq", "s = zmq.Context().socket(zmq.REP)", "s.ipv6 = True",
                    "s.bind('tcp://*:5555')", "while True: s.send(s.recv()[:{size}])"),
             [python("import zmq", "for _ in range(3):", " s = zmq.Context().socket(zmq.REQ)",
                     " s.ipv6 = True", " s.connect('tcp://{endpoint}')",
                     " s.send(b'{token}'), s.recv(), s.close()")], runs=8, visits=2),
    scenario("beanstalkd", 11300, "beanstalkd -l {address}",
             [converse(*lines) for lines in (
                 ["stats"], ["use {key}", "put 0 0 9 2", "ok"], ["list-tubes"],
                 ["watch {word}", "reserve-with-timeout 0", "stats-tube default"])],
             runs=8, visits=6),
    scenario("gearman", 4730, "gearmand -P /run/pid -l stderr -t 1 -L {address} & sleep 0.3; "
             "gearman -h {name} -w -f copy -- cat",
             ["gearman -h {name} -f copy {token} >/dev/null", "gearadmin -h {name} --status",
              "gearman -h {name} -b -f {word} {token}", "gearadmin -h {name} --workers"],
             runs=8, seconds=2),
    scenario("modbus", 502,
             python("from pymodbus import datastore as d",
                    "from pymodbus.server import StartTcpServer",
                    "StartTcpServer(context=d.ModbusServerContext(d.ModbusSlaveContext()),",
                    "               address=('{address}', 502))"),
             ["mbpoll -1 -t {file} -r {size} -c {count} {address}",
              "mbpoll -1 -c {count}0 {address}", "mbpoll -r {size} {address} {source} {count}",
              "timeout 0.6 mbpoll -l 50 -c {count}{file} {address}"], runs=8, ipv6=False),
    scenario("amqp", 5672, RABBITMQ,
             ["amqp-publish -s {name} -r {word} -b {token}",
              "amqp-declare-queue -s {name} -q {key}",
              "amqp-get -s {name} --username {word} --password {key} -q {word}"], runs=4),
    scenario("stomp", 61613, RABBITMQ,
             [python("import stomp", "c = stomp.Connection([('{name}', {port})], vhost='/')",
                     "c.connect('guest', 'guest', wait=True, headers=dict(client='{key}'))",
                     "c.send('/queue/{word}', '{token}'), c.disconnect()")], runs=4, visits=6),
]
