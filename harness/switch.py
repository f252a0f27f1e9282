"""A top-of-rack switch: a lab host's provider bridge, behind an SSH server on loopback."""

import contextlib
import os
import pty
import select
import socket
import subprocess
import threading

import paramiko

from deuteron.lab.processes import environment
from deuteron.lab.server import free_port

USER, PASSWORD = "root", "not so secret"
MAC = "00:00:5e:00:53:10"


class _Login(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        is_right = (username, password) == (USER, PASSWORD)
        return paramiko.AUTH_SUCCESSFUL if is_right else paramiko.AUTH_FAILED

    def check_channel_request(self, _kind, _id):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_pty_request(self, *_):
        return True

    def check_channel_shell_request(self, _channel):
        return True


class Switch:
    def __init__(self, lab, host):
        self.host, self._port, self._key = host, free_port(), paramiko.ECDSAKey.generate()
        # Its shell can run nothing but ovs-vsctl.
        self._programs = host.home / "switch"
        self._programs.mkdir()
        (self._programs / "ovs-vsctl").write_text(
            f'#!/bin/sh\nPATH=/usr/bin:/bin exec {lab.ovn.program("ovs-vsctl")} "$@"\n'
        )
        (self._programs / "ovs-vsctl").chmod(0o755)
        self.start()
        lab.stack.callback(self.stop)

    def section(self, **more):
        login = {"ip": "127.0.0.1", "port": self._port, "username": USER, "password": PASSWORD}
        return {"device_type": "netmiko_ovs_linux", "ngs_mac_address": MAC, **login, **more}

    def vlans(self, name):
        """The port's own, and those that it carries with a tag."""
        tag, trunks = self.host.vsctl("get", "Port", name, "tag", "trunks").splitlines()
        own = None if tag == "[]" else int(tag)
        return own, {int(each) for each in trunks.strip("[]").split(",") if each} - {own}

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self._port))
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def stop(self):
        with contextlib.suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(
                    target=self._serve, args=listener.accept()[:1], daemon=True
                ).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError, EOFError), paramiko.Transport(connection) as transport:
            transport.add_server_key(self._key)
            transport.start_server(server=_Login())
            if channel := transport.accept(10):
                self._run_shell(channel)

    def _run_shell(self, channel):
        ours, theirs = pty.openpty()
        variables = {"PS1": "tor# ", "PATH": str(self._programs), "OVS_RUNDIR": str(self.host.home)}
        shell = subprocess.Popen(
            ["/bin/sh", "-i"],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=environment(variables),
            start_new_session=True,
        )
        os.close(theirs)
        try:
            while True:
                if ours in select.select([channel, ours], [], [])[0]:
                    channel.sendall(os.read(ours, 4096))
                elif data := channel.recv(4096):
                    os.write(ours, data)
                else:
                    return
        finally:
            shell.kill()
            shell.wait()
            os.close(ours)


def cabled(*names, switch="tor", **more):
    """What Ironic sets on a port."""
    links = [{"switch_info": switch, "switch_id": "00:00:5e:00:53:ff", "port_id": n} for n in names]
    return {
        "binding:vnic_type": "baremetal",
        "binding:host_id": "11111111-2222-4333-8444-555555555555",
        "binding:profile": {"local_link_information": links, **more},
    }
