"""The parts of a notebook's file that are read, in versions 3 and 4 of its format."""

from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from gfmrag.readers.code.json_values import writable

_OLD_FORMS = {
    "html": "text/html",
    "latex": "text/latex",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "svg": "image/svg+xml",
    "javascript": "application/javascript",
}


def joined(text: Any) -> str:
    """Text is saved as a string, or as a list of lines."""
    lines = text if isinstance(text, list) else [text]
    return writable("".join(line for line in lines if isinstance(line, str)))


class Output(BaseModel):
    model_config = ConfigDict(extra="allow")

    output_type: str = ""
    text: Any = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: Any = ""
    traceback: list[str] = []

    @property
    def forms(self) -> dict[str, Any]:
        """Its content by media type."""
        old = {_OLD_FORMS[k]: v for k, v in (self.model_extra or {}).items() if k in _OLD_FORMS}
        return self.data or {"text/plain": self.text, **old}


class Cell(BaseModel):
    cell_type: str = "code"
    source: Any = Field("", validation_alias=AliasChoices("source", "input"))
    level: int = 1
    attachments: dict[str, dict[str, Any]] | None = None
    outputs: list[Output] = []


class Worksheet(BaseModel):
    cells: list[Cell] = []


class Notebook(Worksheet):
    worksheets: list[Worksheet] = []

    @property
    def all_cells(self) -> list[Cell]:
        return [cell for sheet in (self, *self.worksheets) for cell in sheet.cells]
