"""Say whether each set in a folder is the one that the manual's figures and weights come from."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gfmrag.errors import InputError
from gfmrag.evaluate.releases.fingerprint import Fingerprint
from gfmrag.readers.files import read_json, write_json
from gfmrag.workflow.common.script import run_script

RECORDED = Path(__file__).resolve().parents[1] / "assets/selected_questions/fingerprints.json"


def verdict(found: Fingerprint, wanted: Fingerprint) -> str:
    faults = []
    if found.labels != wanted.labels:
        faults.append(f"other questions or gold ({found.questions:,} for {wanted.questions:,})")
    if found.corpus != wanted.corpus:
        faults.append(f"other documents ({found.documents:,} for {wanted.documents:,})")
    return "; ".join(faults) or "as measured"


def main(given: argparse.Namespace) -> dict[str, Any]:
    recorded = read_json(dict[str, Fingerprint], RECORDED, "fingerprints by the name of their set")
    names = given.record or [name for name in recorded if (given.data / name).is_dir()]
    if not names:
        raise InputError(f"{given.data} has no folder of a known set: {', '.join(recorded)}.")
    found = {name: Fingerprint.of(given.data / name) for name in names}
    if given.record:
        recorded |= found
        write_json(RECORDED, {name: asdict(recorded[name]) for name in sorted(recorded)}, indent=1)
    return {name: verdict(own, recorded[name]) for name, own in found.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets, unpacked")
    parser.add_argument(
        "--record", nargs="+", metavar="SET", help="take these as the measured sets from now on"
    )
    run_script(parser, main)
