"""Real Redis servers on loopback, and a proxy that can cut a connection."""

import contextlib
import re
import select
import shutil
import socket
import subprocess
import threading

import pytest
from support import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def require(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}. On Debian or Ubuntu: apt-get install {program}")


# What a queue asks of a server. A test's own settings come later, and win.
SYNCED = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
QUICK_REPLICAS = ["--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "1"]


class Server(contextlib.AbstractContextManager):
    ready = "Ready to accept"

    def __init__(self, folder, *settings):
        require("redis-server")
        self.port, self.settings = free_port(), [str(it) for it in settings]
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir()
        self.place = f"127.0.0.1:{self.port}"
        self.address = f"redis://{self.place}"
        self.start()

    def base_settings(self):
        return [*SYNCED, *QUICK_REPLICAS]

    def start(self):
        log = self.folder / "log"
        where = ["--bind", "127.0.0.1", "--port", str(self.port)]
        with log.open("w") as output:
            command = ["redis-server", *self.base_settings(), *where, *self.settings]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output)

        # Its own word, because whatever answers on the port might be another server.
        def is_ready():
            return self.ready in log.read_text()

        eventually(lambda: is_ready() or self.process.poll() is not None)
        assert is_ready(), log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __call__(self, *words):
        command = [
            "redis-cli",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            *map(str, words),
        ]
        return subprocess.check_output(command, text=True).strip()

    def send(self, commands):
        """Many commands, whose words may be any bytes."""

        def quoted(word):
            word = word if isinstance(word, bytes) else str(word).encode()
            return '"' + "".join(f"\\x{byte:02x}" for byte in word) + '"'

        lines = "\n".join(" ".join(map(quoted, words)) for words in commands)
        command = ["redis-cli", "-c", "-h", "127.0.0.1", "-p", str(self.port)]
        subprocess.run(command, input=lines, text=True, check=True, capture_output=True)

    def __exit__(self, *_):
        self.kill()


class Sentinel(Server):
    """Watches the primary on that port as `shop`, and needs no other's agreement."""

    ready = "+monitor"

    def __init__(self, folder, port, *settings, password=None):
        self._lines = [f"monitor shop 127.0.0.1 {port} 1"]
        self._lines += [
            "down-after-milliseconds shop 1500",
            "failover-timeout shop 5000",
        ]
        self._lines += [f"auth-pass shop {password}"] if password else []
        super().__init__(folder, *settings)

    def base_settings(self):
        file = self.folder / "sentinel.conf"
        file.write_text("".join(f"sentinel {line}\n" for line in self._lines))
        return [file, "--sentinel"]

    def replicas_in_step(self):
        return self("SENTINEL", "REPLICAS", "shop").count("master-link-status\nok")


class Cluster(contextlib.ExitStack):
    """Three primaries, each with a replica."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        try:
            self.nodes = [self._start_node() for _ in range(6)]
            places = [node.place for node in self.nodes]
            options = ["--cluster-replicas", 1, "--cluster-yes"]
            self.nodes[0]("--cluster", "create", *places, *options)
            self.settle()
        except BaseException:
            self.close()
            raise
        self.address = f"redis+cluster://{places[0]}"

    def _start_node(self):
        node = Server(
            self._folder,
            *("--cluster-enabled", "yes", "--cluster-port", bus_port := free_port()),
            *("--cluster-node-timeout", 1500, "--cluster-replica-validity-factor", 0),
        )
        self.enter_context(node)
        node.id, node.bus_port = node("CLUSTER", "MYID"), bus_port
        return node

    @property
    def primaries(self):
        return [node for node in self.nodes if node("ROLE").startswith("master")]

    @property
    def replicas(self):
        return [node for node in self.nodes if node("ROLE").startswith("slave")]

    def settle(self):
        """Waits until all nodes agree, and each replica has what its primary has now."""

        def is_agreed():
            # A replica is listed once it has begun to follow.
            maps = {node("CLUSTER", "SLOTS") for node in self.nodes}
            return (
                len(maps) == 1
                and all(node.id in next(iter(maps)) for node in self.nodes)
                and all("state:ok" in node("CLUSTER", "INFO") for node in self.nodes)
                and all("connected" in node("ROLE") for node in self.replicas)
            )

        def offset(node):
            return int(re.search(r"master_repl_offset:(\d+)", node("INFO"))[1])

        assert eventually(is_agreed)
        for primary in self.primaries:
            replica, wanted = self._replica_of(primary), offset(primary)
            assert eventually(lambda: offset(replica) >= wanted)  # noqa: B023

    def _replica_of(self, primary):
        return next(
            it for it in self.nodes if it("ROLE").split()[2] == str(primary.port)
        )

    def move_slot(self, slot, source, target):
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        while key := source("CLUSTER", "GETKEYSINSLOT", slot, 1):
            assert source("MIGRATE", "127.0.0.1", target.port, key, 0, 5000) == "OK"
        for node in [target, *self.primaries]:
            node("CLUSTER", "SETSLOT", slot, "NODE", target.id)

    def has_replaced(self, primary):
        others = [node for node in self.nodes if node is not primary]
        return sum(node("ROLE").startswith("master") for node in others) == 3

    def fail_over(self, primary):
        """Returns the new primary."""
        heir = self._replica_of(primary)
        heir("CLUSTER", "FAILOVER")
        assert eventually(lambda: primary("ROLE").startswith("slave"))
        self.settle()
        return heir

    def remove(self, node):
        """It goes on running, in no cluster."""
        self.nodes.remove(node)
        self.nodes[0]("--cluster", "del-node", self.nodes[0].place, node.id)

    def add_replica_of(self, primary):
        node = self._start_node()
        for other in self.nodes:
            node("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)
        assert eventually(lambda: node("CLUSTER", "REPLICATE", primary.id) == "OK")
        self.nodes.append(node)


class Proxy(contextlib.AbstractContextManager):
    """Once `lose_reply_to` is set, the next request with those bytes runs, and is cut off."""

    def __init__(self, server):
        self.lose_reply_to, self._port = None, server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        is_doomed = False
        server = socket.create_connection(("127.0.0.1", self._port))
        with client, server, contextlib.suppress(OSError):
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data or (source is server and is_doomed):
                    return
                if (
                    source is client
                    and self.lose_reply_to
                    and self.lose_reply_to in data
                ):
                    is_doomed, self.lose_reply_to = True, None
                (server if source is client else client).sendall(data)

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
