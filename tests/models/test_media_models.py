"""Real small models; and tiny random ones of the kinds that the paper uses."""

import numpy as np
import pytest
from PIL import Image

transformers = pytest.importorskip("transformers")

from gfmrag import MediaOptions, ModelUnavailableError
from gfmrag.models.detector import Detector
from gfmrag.models.media_encoders import SoundEncoder, SoundMatcher
from gfmrag.models.speech import Transcriber
from gfmrag.readers.media.query import Media
from gfmrag.records import FoundFact
from gfmrag.retrieve.media.grasp import ground

WHISPER = "openai/whisper-tiny"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "dog", "bell", "rings"]
TEXT = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}


def fact(head, relation, tail):
    return FoundFact(head, relation, tail, 1, "d", "text", None, "s", None, None)


@pytest.fixture
def tokenizer():
    transformers.set_seed(0)
    return transformers.BertTokenizer({word: n for n, word in enumerate(WORDS)})


def test_a_crop_finds_its_lighthouse_and_the_keeper(example, root):
    with Image.open(root / "data/example/pictures/Skerrow_Light.png") as image:
        image.crop((20, 10, image.width - 30, image.height - 20)).save("crop.png")
    answer = example.ask("Who is the keeper of this lighthouse?", image="crop.png")
    assert (answer.hits[0].title, answer.answer) == ("Skerrow Light", "Ilse Varn")


@pytest.mark.long
def test_whisper_tells_sounds_apart_and_invents_no_speech(tone):
    random, encoder = np.random.default_rng(0), SoundEncoder(WHISPER)
    sounds = [random.normal(0, 3000, 64000), random.normal(0, 2000, 8000), tone(300, 4)]
    noise, brief, hum = (encoder.encode(sound.astype(np.int16))[0] for sound in sounds)
    assert noise @ brief > noise @ hum
    assert Transcriber(WHISPER).transcribe(sounds[0].astype(np.int16)) == ""


def test_a_model_of_another_kind_is_refused(example, root):
    picture = root / "data/example/pictures/Skerrow_Light.png"
    with pytest.raises(ModelUnavailableError, match="Name one of the type owlvit"):
        example.search(image=picture, media=MediaOptions(detector=WHISPER))


def test_clap_grounds_a_fact_by_its_sentence(tokenizer, tone):
    audio = {"hidden_size": 16, "patch_embeds_hidden_size": 2, "depths": [1] * 4}
    config = transformers.ClapConfig(
        text_config=TEXT | {"vocab_size": len(WORDS), "initializer_factor": 30.0},
        audio_config=audio | {"num_attention_heads": [1] * 4},
        projection_dim=8,
    )
    transformers.ClapModel(config).save_pretrained("clap")
    extractor = transformers.ClapFeatureExtractor(truncation="rand_trunc")
    transformers.ClapProcessor(extractor, tokenizer).save_pretrained("clap")

    matcher, sound = SoundMatcher("clap"), tone(300, 10).astype(np.int16)
    assert matcher.encode(sound).shape == (2, 8)
    facts = [fact("clip", "has the sound of", "dog"), fact("bell", "rings", "bell")]
    scores = matcher.presence(sound, ["dog", "bell rings bell"])
    assert scores[0] != scores[1]
    kept = ground(facts, Media((), sound), None, matcher, sum(scores) / 2)
    assert kept == [facts[np.argmax(scores)]]


def test_grounding_dino_gives_each_thing_its_best_frame(tokenizer):
    swin = transformers.SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4]
    )
    config = transformers.GroundingDinoConfig(
        backbone_config=swin,
        text_config=TEXT | {"model_type": "bert", "vocab_size": len(WORDS)},
        **{"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "num_queries": 4},
    )
    transformers.GroundingDinoForObjectDetection(config).save_pretrained("dino")
    sizer = transformers.GroundingDinoImageProcessorPil(size={"height": 128, "width": 128})
    transformers.GroundingDinoProcessor(sizer, tokenizer).save_pretrained("dino")

    detector, things = Detector("dino"), ["dog", "bell"]
    frames = [Image.new("RGB", (64, 64), colour) for colour in ("red", "blue")]
    alone = [detector.presence([frame], things) for frame in frames]
    assert alone[0] != alone[1]
    assert detector.presence(frames, things) == np.max(alone, 0).tolist()
    assert detector.threshold == 0.8
