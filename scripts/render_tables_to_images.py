"""Draw each of MultiModalQA's tables as a titled grid."""

import argparse
import logging
from pathlib import Path
from typing import Any

from gfmrag.answer.drawing import draw_table
from gfmrag.evaluate.releases.mmqa import TABLES, read_tables
from gfmrag.readers.datasets.raw import file_name
from gfmrag.terminal import progress_bars
from gfmrag.workflow.common.script import run_script

LONGEST_SIDE = 8_000


def main(given: argparse.Namespace) -> dict[str, Any]:
    tables = list(read_tables(given.input).items())[: max(given.limit, 0) or None]
    given.output_dir.mkdir(parents=True, exist_ok=True)
    drawn = 0
    for done, (id_, (title, table)) in enumerate(tables, 1):
        try:
            draw_table(title, table, LONGEST_SIDE).save(given.output_dir / f"{file_name(id_)}.png")
            drawn += 1
        except ValueError as error:
            logging.warning("Table %s was not drawn, so will be given as text: %s.", id_, error)
        progress_bars("Drawing", done, len(tables))
    return {"tables": len(tables), "drawn": drawn, "output_dir": given.output_dir}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, default=Path(TABLES))
    parser.add_argument("--output-dir", type=Path, default=Path("tables"))
    parser.add_argument("--limit", type=int, default=0, help="0 draws them all")
    run_script(parser, main)
