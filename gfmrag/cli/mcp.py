"""The command `mcp`, which keeps an index open for an agent."""

from gfmrag.cli import printing
from gfmrag.cli.index_options import IndexChoice, with_filter, with_reader
from gfmrag.filters import Filter
from gfmrag.models.extras import require


@with_reader
@with_filter
def mcp(index: IndexChoice, only: Filter) -> None:
    """Give an MCP client read-only tools, over standard input and output.

    With --source, --kind or --where, nothing else exists for the client.
    """
    require("mcp.server.mcpserver", "mcp")
    from gfmrag.server.tools import mcp_server

    with index.open() as opened:
        view = opened.restricted(only)
        is_empty = not view.count()  # also reports a missing index where the user can see it
        if is_empty and not only.allows_all:
            printing.notice(
                "Note: no document passes this restriction yet. A value must be just as it is "
                "written, and a source is matched from its start."
            )
        mcp_server(view).run("stdio")
