import socket

import pytest

from tests.support import web_project
from tests.support.web_servers import answer_first_question, run_serve_command, wait_for_output

pytestmark = pytest.mark.realtime

URL = r"Call +(\S+)/"


def write_project(directory):
    (directory / "centre.py").write_text(f"from {web_project.__name__} import app\n")
    return "centre.py"


async def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = str(occupied_socket.getsockname()[1])
        async with run_serve_command(tmp_path, write_project(tmp_path), "--port", port) as server:
            output, _ = await server.communicate()
    assert server.returncode == 1
    assert output.decode() == f"hookflash: port {port} is in use; choose another with --port\n"


async def test_sigterm_drains_calls_and_a_cut_call_resumes_after_a_restart(tmp_path, place_call, http):
    arguments = tmp_path, write_project(tmp_path), "--port", "0"
    async with run_serve_command(*arguments) as server:
        url = await wait_for_output(server, URL)
        token = await wait_for_output(server, r"#login=(\S+)")
        async with http.post(f"{url}/api/login", json={"token": token}) as response:
            assert (await response.json())["role"] == "supervisor"
        caller = await place_call(url)
        server.terminate()
        assert await wait_for_output(server, r"Letting (\d+) live") == "1"
        thread = await answer_first_question(caller)
        assert await (await place_call(url)).wait_for_close() == (1013, "draining")
        server.terminate()
        assert await caller.wait_for_close() == (1012, "shutdown")
        assert await server.communicate() == (b"", None)
        assert server.returncode == 0

    async with run_serve_command(*arguments) as server:
        caller = await place_call(await wait_for_output(server, URL), thread=thread)
        await caller.wait_for_notice("agent", agent="billing")
        await caller.wait_for_utterance("What about it?")
        await caller.send_text("the total")
        await caller.wait_for_utterance("Noted for 4071: the total")
        server.terminate()
        await caller.socket.close()
        assert await server.wait() == 0
