"""A real Baton, and the servers that it calls, on free ports of this machine."""

import os
import secrets
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from baton_train.baton import Baton
from baton_train.checkout import ROOT
from baton_train.errors import TrainingError
from starlette.applications import Starlette


@contextmanager
def bare_baton() -> Iterator[tuple[str, str]]:
    """Yields its address and a tenant's key."""
    admin_key = secrets.token_hex(24)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as state:
        command = ["npm", "start", "--", "--bare", "--port", "0", "--state", state]
        variables = os.environ | {"BATON_ADMIN_KEY": admin_key}
        with subprocess.Popen(
            command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                lines = iter(server.stdout or [])
                if not any("Baton is ready" in line for line in lines):
                    raise TrainingError('"npm start" ended before Baton was ready.')
                # A pipe that nobody reads would stop Baton once it is full.
                threading.Thread(target=list, args=[lines], daemon=True).start()
                url = Path(state, "url").read_text().strip()
                yield url, Baton(url, admin_key).call("POST", "/tenants", {"id": "lab"})["key"]
            finally:
                server.terminate()


@contextmanager
def serving(app: Starlette) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(
            app, log_level="warning", timeout_keep_alive=3600, timeout_graceful_shutdown=1
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
