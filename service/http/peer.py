"""Identifies the operating system user at the client end of a loopback connection. Linux only."""

import os
import socket
import struct
import sys
from ipaddress import ip_address

# Constants and layouts from sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ALL_TCP_STATES = -1
_INET_DIAG_NOCOOKIE = -1
# nlmsghdr followed by inet_diag_req_v2.
_REQUEST_STRUCT = struct.Struct("=IHH8xBB2xi36s4xq")
# The ports and IP addresses of inet_diag_sockid.
_SOCKET_ID_STRUCT = struct.Struct("!HH16s16s")
# The message type, uid and inode of the inet_diag_msg response.
_RESPONSE_STRUCT = struct.Struct("=4xH74xII")
_MAX_RESPONSE_BYTES = 1024
_ROOT_UID = 0

# An IP address and a port.
Endpoint = tuple[str, int]


def is_other_os_user(client: Endpoint, server: Endpoint) -> bool:
    """Return whether another user, such as a web server's worker, owns the socket from `client` to `server`.

    Root does not count as another user, because WSL relays the user's browser connections as root.
    """
    if sys.platform != "linux":
        return False
    try:
        message_type, uid, inode = _RESPONSE_STRUCT.unpack_from(_query_socket_diagnostics(client, server))
    except OSError, ValueError, struct.error:
        return False
    # A closed socket has no inode and reports root's uid, so its owner is unknown and is not trusted.
    return message_type == _SOCK_DIAG_BY_FAMILY and (not inode or uid not in (_ROOT_UID, os.geteuid()))


def _query_socket_diagnostics(client: Endpoint, server: Endpoint) -> bytes:
    """Return the kernel's sock_diag response for the TCP socket from `client` to `server`."""
    client_host, client_port = client
    server_host, server_port = server
    client_ip = ip_address(client_host)
    server_ip = ip_address(server_host)
    family = socket.AF_INET if client_ip.version == 4 else socket.AF_INET6
    socket_id = _SOCKET_ID_STRUCT.pack(client_port, server_port, client_ip.packed, server_ip.packed)
    header = (_REQUEST_STRUCT.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    request = _REQUEST_STRUCT.pack(
        *header, family, socket.IPPROTO_TCP, _ALL_TCP_STATES, socket_id, _INET_DIAG_NOCOOKIE
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as netlink_socket:
        netlink_socket.send(request)
        return netlink_socket.recv(_MAX_RESPONSE_BYTES, socket.MSG_DONTWAIT)
