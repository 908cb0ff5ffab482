"""Download the default models into the Hugging Face cache (HF_HOME), for use with no network.

Each is loaded as gfmrag loads it, so the names, revisions and files are those that it will ask for.
"""

from gfmrag.models.cross_encoder import cross_encoder
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.models.span_model import span_model
from gfmrag.settings import DEFAULT_ENCODER, DEFAULT_READER, SPAN_MODEL
from gfmrag.terminal import reporting_errors


def main() -> None:
    OnnxEncoder(DEFAULT_ENCODER).encode(["A text."])
    cross_encoder(DEFAULT_READER)
    span_model()
    print(f"Ready for use with no network: {DEFAULT_ENCODER}, {DEFAULT_READER}, {SPAN_MODEL}")


if __name__ == "__main__":
    with reporting_errors():
        main()
