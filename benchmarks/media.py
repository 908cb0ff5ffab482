"""Search by sounds, crops and a generated video, and measure grounding. See docs/media.md."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.clips import SPEAKER, spoken, write_clip
from benchmarks.sets import datasets, parse_arguments
from gfmrag import Index, MediaOptions
from gfmrag.settings import DEFAULT_PICTURES
from gfmrag.terminal import progress_bars
from gfmrag.text.words import split_words

DETECTORS = (DEFAULT_PICTURES, "google/owlvit-base-patch32")
ENCODERS = (DEFAULT_PICTURES, "facebook/dinov2-small")
EXAMPLE = Path(__file__).parents[1] / "data" / "example" / "pictures"
CROP = 0.6
SCENES = {
    "The ferry to the island leaves at seven every morning.": "When does the boat depart?",
    "Our bakery uses only rye flour from the northern mill.": "Where does the flour come from?",
    "The museum was closed for repairs after the great storm.": "Why was the museum shut?",
    "My sister plays the violin in the city orchestra.": "Who is a musician?",
}


@contextmanager
def _index(folder: Path, *sources: Path, speech: str | None = "none") -> Iterator[Index]:
    with Index(folder, progress=progress_bars) as index:
        index.add(*sources, speech=speech)
        yield index


def _row(what: str, outcomes: Sequence[float], chance: float | None = None) -> None:
    beside = "" if chance is None else f"{100 * chance:.1f}"
    print(f"| {what} | {len(outcomes)} | {100 * fmean(outcomes):.1f} | {beside} |", flush=True)


def sounds(data: Path, work: Path) -> None:
    """Hold out each clip, with any others that were cut from the same recording."""
    clips = sorted(data.glob("sounds/*/*.ogg"))
    first, three, chance = [], [], []
    with _index(work / "sounds", *clips) as index:
        for clip in clips:
            held_out = [c for c in clips if c.name.split("-")[1] == clip.name.split("-")[1]]
            index.remove(*held_out)
            hits = index.search(audio=clip, k=3).hits
            index.add(*held_out, speech="none")
            same = [Path(hit.source).parent.name == clip.parent.name for hit in hits]
            first.append(any(same[:1]))
            three.append(sum(same) / 3)
            chance.append(fmean(c.parent == clip.parent for c in clips if c not in held_out))
    _row("A held-out sound: the first hit is of its class", first, fmean(chance))
    _row("A held-out sound: share of its class in three hits", three, fmean(chance))
    with _index(work / "noises", *clips, speech=None) as index:
        hits = index.search("sound", len(clips), scorer="flat").hits
    _row("A sound without speech is given words", ["transcriber" in h.metadata for h in hits])


def _cropped(photo: Path, path: Path, random: Random) -> Path:
    with Image.open(photo) as image:
        left, upper = (random.uniform(0, 1 - CROP) * side for side in image.size)
        box = left, upper, left + CROP * image.width, upper + CROP * image.height
        image.crop(box).convert("RGB").save(path, quality=75)
    return path


def _album(data: Path, folder: Path, captions: dict[str, str]) -> Path:
    shutil.copytree(data / "photos", folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for name, caption in captions.items():
        (folder / f"{name}.txt").write_text(caption)
    return folder


def crops(data: Path, work: Path, captions: dict[str, list[str]]) -> None:
    """The example's drawings differ only in their towers, so each is near all the others."""
    album = _album(data, work / "album", {name: own[0] for name, own in captions.items()})
    drawings = sorted(EXAMPLE.glob("*.png"))
    for what, originals in ("photo", [album / name for name in captions]), ("drawing", drawings):
        with _index(work / what, *originals) as index:
            for encoder in ENCODERS:
                random, found, has_its_fact = Random(0), [], []
                for path in originals:
                    crop = _cropped(path, work / "crop.jpg", random)
                    result = index.search(image=crop, media=MediaOptions(picture_encoder=encoder))
                    found.append(any(hit.source.endswith(path.name) for hit in result.hits[:1]))
                    has_its_fact.append(any(f.source.endswith(path.name) for f in result.facts[:1]))
                chance = 1 / len(originals)
                _row(f"A crop of a {what}, by {encoder}: the first hit is it", found, chance)
                _row("The same: the first fact is its", has_its_fact, chance)


def grounding(data: Path, work: Path, captions: dict[str, list[str]], detector: str) -> None:
    """Plant another photo's caption on each, and count its facts that share no word with any of
    the photo's own five captions. The threshold was set on the even-numbered photos."""
    names = list(captions)
    planted = dict(zip(names, names[7:] + names[:7], strict=True))
    both = {n: f"{captions[n][0]}\n\n{captions[planted[n]][0]}" for n in names}
    album = _album(data, work / "planted", both)
    kept: dict[tuple[bool, int], list[bool]] = {}
    with _index(work / "grounding", album) as index:
        for number, name in enumerate(names):
            own = {word.term for word in split_words(" ".join(captions[name]))} - {0}
            every, left = (
                [f for f in index.search(image=album / name, media=o).facts if name in f.source]
                for o in (None, MediaOptions(detector=detector))
            )
            for fact in (fact for fact in every if fact.quote):
                is_true = (fact.quote or "") in captions[name][0]
                if is_true or own.isdisjoint(word.term for word in split_words(fact.tail)):
                    survives = fact.tail in {each.tail for each in left}
                    kept.setdefault((is_true, number % 2), []).append(survives == is_true)
    for is_true, what in ((True, "keeps a true fact"), (False, "drops a planted fact")):
        _row(f"Grounding by {detector} {what}", kept[is_true, 0] + kept[is_true, 1])
        _row("The same, on held-out photos", kept[is_true, 1])


def video(data: Path, work: Path, names: Sequence[str]) -> None:
    """Film four photos, each under a spoken sentence, and hide the film among the other photos."""
    seconds, shown = 30, [data / "photos" / name for name in names[: len(SCENES)]]
    sound = np.concatenate([spoken(text, seconds, work / "said.wav") for text in SCENES])
    film = write_clip(work / "film.mp4", sound, [(Image.open(path), seconds) for path in shown])
    others = [work / "album" / name for name in names[len(SCENES) :]]
    random, said, seen = Random(0), list[bool](), list[bool]()
    with _index(work / "video", film, *others, speech=None) as index:
        for number, (question, photo) in enumerate(zip(SCENES.values(), shown, strict=True)):
            crop = _cropped(photo, work / "crop.jpg", random)
            for found, result in ((said, index.search(question)), (seen, index.search(image=crop))):
                hit, moment = result.hits[0], number * seconds + 3
                found.append((hit.start or 0) <= moment < (hit.end or 0))
        chance = 1 / index.info().documents
    _row("A video, by what is said: the first hit is that moment", said, chance)
    _row("A video, by a crop of what is shown: the same", seen, chance)


def main() -> None:
    arguments = parse_arguments(__doc__, ["media"])
    print("| Check | Cases | Percent | Chance |\n|---|--:|--:|--:|")
    for data in datasets(arguments):
        photos = json.loads((data / "photos.json").read_bytes())
        captions = {name: photos[name]["captions"] for name in sorted(photos)}
        with TemporaryDirectory() as folder:
            crops(data, work := Path(folder), captions)
            if SPEAKER:
                video(data, work, list(captions))
            else:
                print("Skipped the video: its voice needs espeak-ng.")
            for detector in DETECTORS:
                grounding(data, work, captions, detector)
            sounds(data, work)


if __name__ == "__main__":
    main()
