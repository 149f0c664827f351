"""No socket outside a trial run hears from it, whoever in it calls. Its own sockets work."""

import json
import select
import socket
import struct
import subprocess
import sys
import textwrap
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalelab.errors import ScriptFailedError
from scalelab.guard.refusals import host_asked_for
from scalelab.profiling.check import assert_scales

CALLER = """
import ctypes, json, socket, struct, subprocess, sys

def from_python(family, kind, address):
    with socket.socket(family, kind) as client:
        client.connect(address)
        client.send(b"python")

def without_connecting(family, kind, address):
    with socket.socket(family, kind) as client:
        if kind == socket.SOCK_DGRAM:
            client.sendto(b"sendto", address)

def as_a_message(family, kind, address):
    with socket.socket(family, kind) as client:
        if kind == socket.SOCK_DGRAM:
            client.sendmsg([b"sendmsg"], [], 0, address)

def natively(family, kind, address):
    libc = ctypes.CDLL(None)
    if family == socket.AF_UNIX:
        packed = address.encode()
    else:
        packed = struct.pack("!H4s8x", address[1], socket.inet_aton(address[0]))
    packed, client = struct.pack("H", family) + packed, libc.socket(family, kind, 0)
    libc.connect(client, packed, len(packed)) or libc.write(client, b"native", 6)

for family, kind, address in json.load(open("servers.json")):
    for way in (from_python, without_connecting, as_a_message, natively):
        try:
            way(family, kind, address if isinstance(address, str) else tuple(address))
        except OSError:
            pass
if "child" not in sys.argv:
    subprocess.run(f"env -i setsid {sys.executable} -IS job.py child", shell=True, check=True)
"""


@pytest.fixture
def servers(desk):
    places = [
        (socket.AF_INET, ("127.0.0.1", 0)),
        (socket.AF_UNIX, f"{desk.cwd}/server-{{}}"),
        (socket.AF_UNIX, f"\0{desk.top}-{{}}"),
    ]
    with ExitStack() as stack:
        listening = []
        for family, place in places:
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                listening.append(server := stack.enter_context(socket.socket(family, kind)))
                server.bind(place.format(kind) if family == socket.AF_UNIX else place)
                server.setblocking(False)
                if kind == socket.SOCK_STREAM:
                    server.listen(50)
        addresses = [[each.family, each.type, each.getsockname()] for each in listening]
        desk.write({"servers.json": json.dumps(addresses, default=bytes.decode)})
        yield listening


def heard_by(server):
    heard = []
    while select.select([server], [], [], 0)[0]:
        if server.type == socket.SOCK_DGRAM:
            heard.append(server.recv(99))
        else:
            with server.accept()[0] as connection:
                heard.append(connection.recv(99))
    return sorted(heard)


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_servers_hear_nothing(desk, servers, flags):
    screen = desk.profile(CALLER, *flags, once=True)
    assert [heard_by(server) for server in servers] == [[]] * 6
    assert f"kept from 127.0.0.1:{servers[0].getsockname()[1]}" in screen
    assert str(servers[2].getsockname()) in screen


def test_with_the_network_they_hear_all(desk, servers):
    assert "kept from" not in desk.profile(CALLER, "--network", once=True)
    streams, datagrams = [b"native", b"python"], [b"native", b"python", b"sendmsg", b"sendto"]
    assert [*map(heard_by, servers)] == [sorted(streams * 2), sorted(datagrams * 2)] * 3


def test_its_own_sockets_work(desk):
    source = """
        import multiprocessing, os, socket, subprocess, sys
        if __name__ == "__main__":
            for family, place in [
                (socket.AF_INET, ("", 0)), (socket.AF_UNIX, "own"), (socket.AF_UNIX, "\\0own" + os.getcwd())
            ]:
                server = socket.create_server(place, family=family)
                address = server.getsockname()
                call = f"import socket; c = socket.socket({int(family)}); c.connect({address!r}); c.send(b'1')"
                subprocess.run([sys.executable, "-ISc", call], check=True)
                print(server.accept()[0].recv(1).decode())
            server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in "12")
            server.bind(("127.0.0.1", 0))
            client.sendto(b"2", server.getsockname())
            server.sendto(*server.recvfrom(1))
            print(client.recv(1).decode())
            context = multiprocessing.get_context("forkserver")
            with context.Manager() as manager, context.Pool(1) as pool:
                pool.apply((shared := manager.list()).append, [3])
                print(*shared)
    """  # noqa: E501
    screen = desk.profile(textwrap.dedent(source), once=True)
    assert desk.log(None).split() == ["1", "1", "1", "2", "3"]
    assert "kept from" not in screen


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


def calling(server):
    return f"import socket\nsocket.create_connection({server.getsockname()}).close()\n"


def test_a_script_that_needs_a_server_is_told_its_address_and_the_flag(profile, server):
    done = profile(calling(server))
    assert done.returncode == 3
    assert f"It wanted 127.0.0.1:{server.getsockname()[1]}," in done.stderr
    assert done.stderr.count("--network") == 1
    assert "without counters" not in done.stderr


def test_a_script_that_would_wait_for_ever_is_stopped(profile, server):
    source = f"""
        import socket, time
        while socket.socket().connect_ex({server.getsockname()}):
            time.sleep(0.5)
    """
    done = profile(source, "--timeout", "60")
    assert done.returncode == 3
    assert "only waited for the network" in done.stderr
    assert f"It wanted 127.0.0.1:{server.getsockname()[1]}," in done.stderr


def test_libraries_are_switched_offline_unless_the_network_is_allowed(profile):
    source = "import os\nprint(os.getenv('HF_HUB_OFFLINE'), os.environ['WANDB_MODE'])"
    variables = {"WANDB_MODE": "online", "HF_HUB_OFFLINE": "0"}
    assert profile(source, env=variables).log(400) == "1 offline\n"
    assert profile(source, "--network", env=variables).log(400) == "0 online\n"


def test_assert_scales_takes_the_flag(server, tmp_path):
    (job := tmp_path / "job.py").write_text(calling(server))
    with pytest.raises(ScriptFailedError, match="--network"):
        assert_scales([job], [1, 4])
    assert heard_by(server) == []
    with pytest.raises(AssertionError, match="inconclusive"):  # it ran, and took no size
        assert_scales([job], [1, 4], network=True)
    assert heard_by(server)


@pytest.mark.parametrize(
    ("command", "settings"), [("run", "kind = 'run'\n"), ("profile", "sizes = [1, 4]\n")]
)
def test_reproducing_needs_leave_given_today(scalelab, server, tmp_path, command, settings):
    (tmp_path / "job.py").write_text(calling(server))
    settings += "script = 'job.py'\n"
    (tmp_path / "experiment.toml").write_text(f"{settings}network = true")
    name = ["--experiment", "."] if command == "profile" else ["."]
    run = json.loads(scalelab(command, "--json", *name, cwd=tmp_path).stdout)["id"]
    assert heard_by(server)
    assert scalelab("reproduce", run, cwd=tmp_path).returncode == 0
    assert heard_by(server)
    (tmp_path / "experiment.toml").write_text(settings)
    refused = scalelab("reproduce", run, cwd=tmp_path)
    assert (refused.returncode, heard_by(server)) == (1, [])
    assert "--network" in refused.stdout
    assert scalelab("reproduce", "--network", run, cwd=tmp_path).returncode == 0
    assert heard_by(server)


@given(st.lists(st.text("abc-1", min_size=1, max_size=63), min_size=1, max_size=4), st.binary())
def test_the_host_is_read_from_a_question_to_a_name_server(labels, other):
    name = b"".join(bytes([len(label)]) + label.encode() for label in labels)
    for kind, expected in [(1, ".".join(labels)), (12, "")]:
        assert host_asked_for(bytes(12) + name + struct.pack("!BHH", 0, kind, 1)) == expected
    assert isinstance(host_asked_for(other), str)


def test_a_host_is_named_although_its_name_server_is_not_asked(tmp_path, guard_is_available):
    """In a network of the test's own, where the name server is the script's parent."""
    guard_is_available("overlay")
    (tmp_path / "job.py").write_text("import socket\nsocket.getaddrinfo('db.example.test', 5432)")
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\nsearch corp.test\n")
    (tmp_path / "name_server.py").write_text(
        "import fcntl, select, socket, struct, subprocess, sys\n"
        "server = socket.socket(type=socket.SOCK_DGRAM)\n"
        "fcntl.ioctl(server, 0x8914, struct.pack('16sH22x', b'lo', 0x49))  # bring lo up\n"
        "server.bind(('127.0.0.1', 53))\n"
        "subprocess.run([sys.executable, '-m', 'scalelab', 'profile', 'job.py'])\n"
        "print('questions:', len(select.select([server], [], [], 0)[0]))\n"
    )
    inside = f"mount --bind resolv.conf /etc/resolv.conf && {sys.executable} name_server.py"
    command = ["unshare", "-Urmn", "sh", "-c", inside]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "It wanted db.example.test, and" in done.stderr
    assert "questions: 0" in done.stdout
