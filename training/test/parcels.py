"""A tiny experiment for the tests: one MCP server, one task, and the replies that solve it."""

from contextlib import contextmanager

from baton_experiments.loopback import serving
from baton_train.files import Task
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

SETTINGS = {"kind": "tools", "model": "unused", "prompt_version": 1, "loading": "tools"}
WEIGHTS = {146: 120, 141: 35}
TASK = Task(input="What do parcels 146 and 141 weigh?", grade={"answer": 155, "check": "number"})
CELLS = [
    'load_server("parcels")',
    'load_tools("parcels", ["get_weight"])',
    "final_answer(parcels.get_weight(number=146) + parcels.get_weight(number=141))",
]
SOLUTION = [f"```python\n{cell}\n```" for cell in CELLS]


def get_weight(number: int) -> str:
    """The weight of one parcel."""
    return str(WEIGHTS[number])


@contextmanager
def served(baton):
    server, reads = MCPServer("parcels", log_level="WARNING"), ToolAnnotations(read_only_hint=True)
    server.add_tool(get_weight, annotations=reads, structured_output=False)
    with serving(server.streamable_http_app(json_response=True, stateless_http=True)) as url:
        baton.call("PUT", "/servers/parcels", {"url": f"{url}/mcp"})
        # An agent must name a model, though an external policy never calls it.
        baton.call("PUT", "/endpoints/unused", {"base_url": url, "model": "unused"})
        yield
