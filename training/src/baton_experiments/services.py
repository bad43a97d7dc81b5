"""MCP servers over generated records."""

import random
from dataclasses import dataclass
from inspect import Parameter, Signature

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.applications import Starlette

IDS = range(100, 400)


@dataclass(frozen=True)
class Service:
    thing: str
    fields: tuple[str, ...]
    # The name of its tools' argument, which a model finds only in their schemas.
    key: str

    @property
    def name(self) -> str:
        return f"{self.thing}s"

    def value(self, field: str, number: int) -> int:
        return random.Random(f"{self.name} {field} {number}").randint(10, 999)

    def tool(self, field: str) -> str:
        return f"get_{self.thing}_{field}"


SERVICES = [
    Service("parcel", ("price", "width", "weight"), "id"),
    Service("truck", ("mileage", "load", "fuel"), "number"),
    Service("course", ("seats", "hours", "fee"), "code"),
    Service("room", ("rate", "size", "bookings"), "number"),
    Service("book", ("pages", "loans", "copies"), "id"),
    Service("patient", ("visits", "height", "bill"), "code"),
    Service("orchard", ("area", "harvest", "rainfall"), "id"),
    Service("ship", ("length", "crew", "cargo"), "number"),
]


def mcp_server(service: Service) -> Starlette:
    server = MCPServer(service.name, log_level="WARNING")

    def add(field: str) -> None:
        def look_up(**arguments: int) -> str:
            if (number := arguments[service.key]) not in IDS:
                raise ToolError(f"There is no {service.thing} {number}.")
            return str(service.value(field, number))

        # The server makes a tool's schema from its function's signature.
        argument = Parameter(service.key, Parameter.KEYWORD_ONLY, annotation=int)
        vars(look_up)["__signature__"] = Signature([argument])
        about = f"The {field} of one {service.thing}."
        server.add_tool(
            look_up,
            service.tool(field),
            description=about,
            annotations=ToolAnnotations(read_only_hint=True),
            structured_output=False,
        )

    for field in service.fields:
        add(field)
    return server.streamable_http_app(json_response=True, stateless_http=True)
