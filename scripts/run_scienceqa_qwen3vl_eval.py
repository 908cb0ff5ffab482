"""Score, merge, answer and judge ScienceQA, from the macro scores that stage 3 exports."""

import sys

from gfmrag.workflow.common.script import run_script
from gfmrag.workflow.scienceqa.commands import COMMANDS, run_command
from gfmrag.workflow.scienceqa.flags import make_parser

if __name__ == "__main__":
    arguments = sys.argv[1:]
    if arguments and arguments[0] not in (*COMMANDS, "-h", "--help"):
        arguments.insert(0, "answer")
    run_script(make_parser(__doc__), run_command, arguments)
