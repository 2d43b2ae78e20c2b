import socket


def test_a_busy_port_is_refused_with_the_flag_that_chooses_another(maxcosine):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        done = maxcosine("ui", "--port", str(port))
    assert f"Port {port} cannot be used: Address already in use. Choose another with --port." in done.failure
    assert done.out == ""
