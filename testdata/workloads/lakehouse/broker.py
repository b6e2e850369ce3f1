"""A real Kafka broker on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SERVERS = {"kafka.bootstrap.servers": "127.0.0.1:19092"}
PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:19093
listeners=PLAINTEXT://127.0.0.1:19092,CONTROLLER://127.0.0.1:19093
controller.listener.names=CONTROLLER
offsets.topic.replication.factor=1
log.dirs=kafka
"""


@contextmanager
def broker() -> Iterator[None]:
    Path("broker.properties").write_text(PROPERTIES)
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", os.environ["BROKER_CLASSPATH"]]
    subprocess.run([*java, "kafka.tools.StorageTool", "format", "-t", "c3RhZ2VzY2FuLWZpeHR1cg", "-c", "broker.properties"], check=True)
    process = subprocess.Popen([*java, "kafka.Kafka", "broker.properties"])
    try:
        while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", 19092)):
            time.sleep(0.5)
        yield
    finally:
        process.kill()
