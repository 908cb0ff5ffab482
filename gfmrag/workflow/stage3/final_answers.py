"""Stage 3's final answers: from the retrieved documents, their pictures and the path."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gfmrag.answer.context import tell
from gfmrag.answer.generate import read_choice, selection_prompt
from gfmrag.answer.templates import Shown, Template, short_answer
from gfmrag.errors import InputError
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Picture
from gfmrag.readers.datasets.raw import Media, file_name
from gfmrag.records import Document
from gfmrag.store.view import View
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.stage3.keys import Stage3
from gfmrag.workflow.stage3.prediction_file import Prediction

_NO_PATH = "No chain between the documents was found."

_LOG = logging.getLogger(__name__)


@dataclass(slots=True)
class _Draft:
    """A question on its way to an answer. `replies` are by whether they were given the path."""

    prediction: Prediction
    documents: list[Document]
    shown: list[Shown]
    path: str
    selects: bool
    unread: int = 0
    files: list[str] = field(default_factory=list)
    replies: dict[bool, str | CallError] = field(default_factory=dict)


class Answerer:
    """With no model, the answer is the quotation that retrieval found."""

    def __init__(self, keys: Stage3, dataset: Dataset, view: View, caller: Caller | None) -> None:
        self._keys = keys.final_eval
        self._generation = keys.final_generation
        self._template: Template = keys.qa_prompt.template()
        self._folder = dataset.folder
        self._view = view
        self._caller = caller
        self._media = dataset.media()

    @property
    def mode(self) -> str:
        plain = "user_prompt" if self._template.user else "standard_prompt"
        return (
            "quotation" if not self._caller else "path_select" if self._keys.path_select else plain
        )

    def answer(self, predictions: Iterable[Prediction]) -> Iterator[Row]:
        """Yield rows as they are finished. A question that the model fails on is left out."""
        drafts = map(self._draft, predictions)
        if not (caller := self._caller):
            yield from (self._row(draft, draft.prediction.quotation or "") for draft in drafts)
            return
        for (draft, guided), reply in caller.many(t for each in drafts for t in self._tasks(each)):
            draft.replies[guided] = reply
            if len(draft.replies) <= draft.selects:
                continue
            first, second = draft.replies[True], draft.replies.get(False, draft.replies[True])
            if isinstance(first, CallError) or isinstance(second, CallError):
                failure = first if isinstance(first, CallError) else second
                _LOG.warning("No answer to %s: %s", draft.prediction.id, failure)
            elif self._keys.path_select:
                yield self._selected(draft, first, second, caller)
            else:
                yield self._row(draft, first)

    def is_current(self, row: Row | None, prediction: Prediction) -> bool:
        """Tell whether an earlier row answers just this prediction."""
        fresh = self._row(self._draft(prediction), "")
        same = fresh.keys() - {"response", "pred_answer", "final_context_images", "unread_images"}
        return row is not None and all(row.get(name) == fresh[name] for name in same)

    def _draft(self, prediction: Prediction) -> _Draft:
        retrieved = prediction.retrieved_docs[: self._keys.top_k]
        documents = [self._view.document_with(each.id) for each in retrieved]
        shown = [
            Shown(f"doc{n}", d.title, d.text, d.text if d.kind == "image" else "")
            for n, d in enumerate(documents, 1)
        ]
        path = self._path(prediction, {d.id: s for d, s in zip(documents, shown, strict=True)})
        return _Draft(prediction, documents, shown, path, bool(path) and self._keys.path_select)

    def _path(self, prediction: Prediction, shown: dict[str, Shown]) -> str:
        labels = {id_: f"({each.alias})" for id_, each in shown.items()}
        told = [
            tell(chain, labels)
            for chain in prediction.chains
            if labels.keys() >= {*chain.documents}
        ]
        pairs = [
            " is linked to ".join(f"{shown[id_].title} {labels[id_]}" for id_ in (k.doc_a, k.doc_b))
            for k in prediction.links
            if k.doc_a in shown and k.doc_b in shown
        ]
        return "\n\n".join((told or pairs)[: self._keys.max_path_links])

    def _tasks(self, draft: _Draft) -> Iterator[tuple[tuple[_Draft, bool], Task[str]]]:
        pictures: list[Picture] = []
        side = self._caller.model.picture_side if self._caller else 0
        for file in (file for document in draft.documents for file in self._files(document)):
            if len(pictures) < self._keys.max_images:
                try:
                    pictures.append(Picture.load(file, side))
                    draft.files.append(str(file))
                except InputError as error:
                    _LOG.warning("%s", error)
                    draft.unread += 1
        for guided in (True, False)[: 1 + draft.selects]:
            path = (draft.path or _NO_PATH) * guided
            slots = {"question": draft.prediction.question, "viterbi_path_string": path}
            yield (
                (draft, guided),
                self._template.task(slots, draft.shown, pictures, self._keys.max_tokens),
            )

    def _files(self, document: Document) -> Iterator[Path]:
        """Yield the document's pictures, and any drawings of its tables. URLs are not fetched."""
        keys, media = self._generation, self._media.get(document.id, Media())
        if keys.pictures_root:
            names = (file_name(image.path) for image in media.images if image.path)
            yield from ((keys.pictures_root / name).resolve() for name in names)
        else:
            yield from map(Path, document.pictures)
        for table in media.tables:
            stem = (keys.tables_image_root or self._folder / "tables") / file_name(
                table.id or document.id
            )
            drawn = (Path(f"{stem}.{suffix}").resolve() for suffix in keys.table_image_extensions)
            yield from [path for path in drawn if path.is_file()][:1]

    def _selected(self, draft: _Draft, guided: str, plain: str, caller: Caller) -> Row:
        """Where the answers agree, or the judge gives no verdict, the one with the path stands."""
        answers, verdict, choice = (short_answer(guided), short_answer(plain)), "", "fallback"
        if answers[0] != answers[1]:
            prompt = selection_prompt(
                draft.prediction.question, *answers, self._keys.judge_max_tokens
            )
            outcome = caller.one(Task(prompt, lambda text: (read_choice(text), text), True))
            choice, verdict = (choice, "") if isinstance(outcome, CallError) else outcome
        return self._row(draft, plain if choice == "B" else guided) | {
            "selected_variant": "no_path" if choice == "B" or not draft.path else "path",
            "judge_choice": choice,
            "judge_response": verdict,
            "path_variant": {"pred_answer": answers[0]},
            "no_path_variant": {"pred_answer": answers[1]},
        }

    def _row(self, draft: _Draft, response: str) -> Row:
        prediction = draft.prediction
        documents = zip(draft.shown, prediction.retrieved_docs, strict=False)
        used = prediction.links[: self._keys.max_path_links * bool(draft.path)]
        return {
            **prediction.model_dump(
                include={"id", "question", "answer_aliases", "supporting_facts"}
            ),
            "answer": next(iter(prediction.answers), ""),
            "retrieved_docs_topk": [
                asdict(s) | {"token": d.id, "score": d.score} for s, d in documents
            ],
            "path_links_used": [link.model_dump() for link in used],
            "prompt_mode": self.mode,
            "final_context_images": draft.files,
            "unread_images": draft.unread,
            "response": response,
            "pred_answer": short_answer(response),
            "r2": prediction.recall(2),
            "r5": prediction.recall(5),
        }
