"""A connection to PostgreSQL over a network notices that its host has gone."""

import socket
from contextlib import closing

import pytest
from psycopg.conninfo import conninfo_to_dict

from commonbrain.cli.serve.postgres import SOCKET
from commonbrain.core.db.database import Database
from tests.support.drill.relay import Relay


def patience(conn):
    with socket.fromfd(conn.fileno(), socket.AF_INET, socket.SOCK_STREAM) as copy:
        return copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT)


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="Only Linux has this option.")
@pytest.mark.parametrize(("options", "milliseconds"), [("", 60_000), ("?tcp_user_timeout=9000", 9000)])
def test_silence_ends_a_connection_after_a_minute_unless_the_address_says_otherwise(server, options, milliseconds):
    with (
        closing(Relay(f"{conninfo_to_dict(server.database_url)['host']}/{SOCKET}")) as relay,
        closing(Database(f"postgresql://brain@{relay.address}/brain{options}", 1)) as database,
    ):
        assert database.run(patience) == milliseconds
